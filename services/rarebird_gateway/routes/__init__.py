"""The REST routes. Each authorises the key, calls a service and responds. Docstrings are shown at /docs."""
