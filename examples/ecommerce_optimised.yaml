# The paper's fully optimised settings for its E-commerce data, under its rules.
search: {method: grid}
protocol: {preset: paper}
space: {window: 3, epochs: 140, subsample: 1e-3, ns_exponent: 1}
