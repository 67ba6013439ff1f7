description: Nagi et al. 2008. Daily averages scaled by customer, four classes, and a post-filter.
representation: daily
normalisation: customer
credit_rating: true
filters: [one_a_customer, not_all_zero, whole_history, abrupt_frauds]
classes: 4
multiclass: ovo
class_weight: nagi
kernel: rbf
solver: {name: smo, max_rows: 1000}
search: {name: grid, metric: balanced_accuracy}
post_filter: {enabled: true}
