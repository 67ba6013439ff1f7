extends: default
description: The default recipe's SVM alone.
blend: 0
