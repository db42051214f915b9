"""From the sensors' readings to a weld's result: fusion, smoothing, spans and the alarm."""
