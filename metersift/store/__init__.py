"""The workspace on disk: deliveries and published queues."""
