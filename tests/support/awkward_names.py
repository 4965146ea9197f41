"""Names with metacharacters of HTML, XML, SQL, plotly.js or QGIS, which must be escaped."""

STREET = "<b>O'Neil & 珞喻路"
ZONE = ' </script><i>"[% 6*7 %]%{x}'
ANALYSIS = "driver's \\ <own>"
