# Preset `extended`: more capacities, layers and seeds, and every control, on 2 cores.

domains:
  split:
    test: 200
  max_pieces: 256
  model:
    layers: 4
  capacities:
    small: {width: 48, feed_forward: 96}
    medium: {width: 64, feed_forward: 128}
    large: {width: 80, feed_forward: 160}
  data_sizes:
    less: 290
    more: 520
  seeds:
    s1: {init: 1, order: 101}
    s2: {init: 2, order: 102}
  training:
    epochs: 12
    checkpoints: [0, 1, 3, 7, 12]
    first_lengths: [4, 4, 4, 4, 8, 8, 8]
  controls:
    size_matched: {capacities: [small], data_sizes: [less]}
  scores:
    epoch_measures: [svcca]
