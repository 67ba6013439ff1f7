# The demo's workspace settings. Its utility is simulated.
ingest:
  settle_seconds: 0
train:
  retrain_every_months: 6
queue:
  capacity: 100
  must_visit: [broken seal]
  must_visit_share: 0.1
field:
  crews: 3
  visits_per_day: 12
  depot: [-31.4, -64.2]
case:
  currency: USD
