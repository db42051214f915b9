"""Telling the cell: MQTT, OPC UA and Modbus."""
