description: Nagi et al. 2009. GA-SVM, which evolves the multipliers with C and gamma.
representation: daily
normalisation: customer
credit_rating: true
filters: [one_a_customer, not_all_zero, whole_history, abrupt_frauds]
class_weight: balanced
kernel: rbf
solver: {name: genetic, max_rows: 400}
search: {name: genetic_dual, metric: balanced_accuracy, population: 30, generations: 200}
