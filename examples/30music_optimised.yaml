# The paper's fully optimised settings for 30Music, with and without side information.
protocol: {retrainings: 2}
space:
  window: 3
  epochs: 110
  subsample: 1e-5
  ns_exponent: [-0.5, 0.75]
  model: [sgns, meta_interleaved]
current: {model: meta_original, window: 3, epochs: 10}
