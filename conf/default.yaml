language: en                  # of all that dispatchers, crews and directors read: en, es or pt

ingest:
  max_bad_share: 0.05         # a delivery with more bad rows than this is refused whole

limits:                       # a file past any of these is refused
  file_gb: 200
  unpacked_gb: 400
  workbook_unpacked_gb: 2
  columns: 1000
  line_kb: 256

sources: {}                   # how to read each kind of export, by name

features:
  window_months: 24           # shortened to what the inspected customers have
  history_months: 180         # reach of the whole-history statistics
  fewest_months: 3            # a customer with fewer known months in the window is not scored
  stalest_months: 6           # nor is one with no real read in this many months
  exclude: []                 # customer columns that no model may learn from

train:
  recipe: default
  holdout_share: 0.2          # the latest inspections, kept for evaluation and calibration
  fewest_frauds: 20
  max_examples: 200000        # past this, the latest inspections are used
  retrain_every_months: 3     # the monthly job also waits for new outcomes
  promotion_tolerance: 0.005  # a smaller shortfall against the champion is a tie
  seed: 0

queue:
  capacity: 200               # the queue's whole length, the random share included
  reserve: 20                 # stand-ins for visits that cannot be made
  rank_by: value              # value or probability
  price_per_kwh: 0.15
  visit_cost: 30
  max_recoverable_kwh: 20000  # no customer is valued above this
  min_probability: 0.02       # less likely customers rank last, however large
  random_share: 0.05          # visits drawn at random, to measure the true base rate
  zone_quotas: {}             # the most visits in a zone, such as {North: 40}
  zone_quota: null            # the same for every zone not named above
  revisit_after_months: 6
  skip_unvisited: false       # leave out last month's entries that have no outcome yet
  do_not_visit: null          # a file with a customer_id column, relative to the workspace
  must_visit: []              # kinds of event that get a visit whatever the score, such as [tip]
  must_visit_share: 0.25      # the most of the capacity that they may take
  language: null              # the older name of language; it wins where it is set
  seed: 0

schedule:
  cron: "0 6 5 * *"           # each run scores the month before the one it is scheduled in
  timezone: UTC
  lock_wait_seconds: 3600     # how long a served run waits for another run to end

serve:
  host: 127.0.0.1
  prefect_port: 4200
  mlflow_port: 5000

notify:
  blocks: []                  # Prefect notification blocks, such as slack-webhook/ops
  webhook_url: null           # receives {"subject": ..., "body": ...}

compute:
  workers: null               # parallel tasks; null is one a core
  partition_rows: 500000      # readings that one task holds in memory
  dask_address: null          # a Dask scheduler, such as tcp://scheduler:8786
