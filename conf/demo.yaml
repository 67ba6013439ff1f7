# The demo's workspace settings. Its utility is simulated.
queue:
  capacity: 100
