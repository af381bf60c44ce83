"""The HTTP endpoint that receives and stores the supervisors' reports. `supervisor/status.py` has the protocol."""
