"""Colours for maps and charts, based on Okabe and Ito's colour-blind-safe palette.

No legend may depend on distinguishing red from green.
"""

BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
VERMILION = "#d55e00"
SKY_BLUE = "#56b4e9"
PURPLE = "#cc79a7"
DARK_GREY = "#22282e"
GREY = "#9aa0a6"
LIGHT_GREY = "#dadada"

SERIES_COLOURS = (
    *(BLUE, ORANGE, GREEN, VERMILION, SKY_BLUE, PURPLE),
    *("#331199", "#444400", GREY, "#660033"),
)
COOL_RAMP = ("#c6dbef", "#6baed6", "#2171b5", "#3f1d8a", "#1a0b3d")
WARM_RAMP = ("#fee6a8", "#fdae4b", "#e6550d", "#a50f3c", "#4a0526")
