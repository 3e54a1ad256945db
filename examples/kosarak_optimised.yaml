# The paper's two optimised settings for its click-stream data.
protocol: {retrainings: 3}
space: {window: 7, epochs: 150, subsample: 1e-5, ns_exponent: [-1, 0.75]}
