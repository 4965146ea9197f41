select analysis, period, topics, to_char(words, 'FM999,999,999,990') as words, verdict
from topic_model
order by leads desc, position asc;
