select from_link, via_node, to_link
from banned_turn
order by from_link, via_node, to_link;
