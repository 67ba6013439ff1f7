language: en                  # of all that people read: en, es or pt, or with a country, as in es_MX

ingest:
  max_bad_share: 0.05         # a delivery with more bad rows than this is refused whole
  max_lost_share: 0.2         # so is one with a larger share of its kWh that reaches no month
  settle_seconds: 3           # a file in the inbox must have been left alone this long
  copy_wait_seconds: 60       # how long a run waits for a copy into the inbox to end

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
  promotion_tolerance: 0.005  # a shortfall against the champion must pass this and the noise
  keep_leaks: []              # columns to learn from even though they raise the leak alarm
  seed: 0

balance:
  history_months: 24          # months in balance.csv and the charts
  window_months: 12           # the latest months, by which areas are ranked and losses shared out
  transformer_meter_side: low_voltage  # or high_voltage, where it records the transformer's losses
  meter_error: 0.01           # a supply meter's standard error in a month
  wire_loss_share:            # lost in an asset's own wires, where no technical_loss_share is stated
    transformer: 0.025
    feeder: 0.02
    substation: 0.005

queue:
  capacity: 200               # the queue's whole length, the random share included
  reserve: 20                 # stand-ins for visits that cannot be made
  rank_by: value              # value or probability
  price_per_kwh: 0.15
  visit_cost: 30
  max_recoverable_kwh: 10000  # past this, a customer's kWh count less and less
  min_probability: 0.02       # less likely customers rank last, however large
  random_share: 0.05          # visits drawn at random, to measure the true base rate
  zone_quotas: {}             # the most visits in a zone, such as {North: 40}
  zone_quota: null            # the same for every zone not named above
  revisit_after_months: 6
  skip_unvisited: false       # leave out last month's entries that have no outcome yet
  do_not_visit: null          # a file with a customer_id column, relative to the workspace
  must_visit: []              # kinds of event that get a visit whatever the score, such as [tip]
  revisit_relapses: true      # the same for a fraud whose use never recovered, or fell again
  must_visit_share: 0.25      # the most of the capacity that those two may take
  seed: 0

field:                        # set the first three to plan routes, or none
  crews: null                 # how many crews go out each day
  visits_per_day: null        # the most visits that one crew makes in a day
  depot: null                 # where crews start and end, as [latitude, longitude]
  database_url: null          # PostgreSQL for the ledger of orders, visits and cases; null is field.db

pilot:
  against: null               # a file with the utility's own list, relative to the workspace
  lift: 1.5                   # the ratio of hit rates that is worth telling apart
  hit_rate: null              # the list's usual hit rate, for sizing; null takes it from past visits

case:
  rules: null                 # brazil, spain or india; their limits take the place of those below
  method: auto                # the first that applies, in the rules' order; or one, such as mean_before
  look_back_months: 12        # nothing older than this, before the visit, is billed
  months_before: 12           # months before the fall that a reference is taken from
  highest_months: 3           # how many of those highest_before takes
  months_after: 3             # months after the visit that after_repair and highest_after take
  prices: []                  # such as {tariff: residential, valid_from: 2025-01-01, per_kwh: 0.18}
  currency: ""                # printed beside money, such as EUR; a notice needs it
  days_to_pay: 30             # after a notice or a decision; what is unpaid then is overdue

results:
  fairness_by: [zone, tariff] # customer columns whose groups are compared

schedule:
  cron: "0 6 5 * *"           # each run scores the month before the one it is scheduled in
  timezone: UTC
  lock_wait_seconds: 3600     # how long a served run waits for another run to end

serve:
  host: 127.0.0.1
  prefect_port: 4200
  mlflow_port: 5000
  outputs_port: null          # the published queues and reports; null is prefect_port + 100
  outputs_url: null           # their address behind a proxy, such as https://queues.example.org
  mlflow_url: null            # MLflow's address behind a proxy

notify:
  blocks: []                  # Prefect notification blocks, such as slack-webhook/ops
  webhook_url: null           # receives {"subject": ..., "body": ...}

compute:
  workers: null               # parallel tasks; null is one a core
  partition_rows: 500000      # readings that one task holds in memory
  dask_address: null          # a Dask scheduler, such as tcp://scheduler:8786
