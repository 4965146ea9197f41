-- Each pattern's probability per speed class. The last letter of a word encodes its speed class.
select pattern, right(word, 1) as letter, sum(probability) as share
from driving_pattern_word
group by pattern, letter;
