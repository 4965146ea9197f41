"""QGIS styles and projects, the HTML report and exports."""
