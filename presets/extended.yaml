# Preset `extended`: three seeds in every cell of both studies, three capacities and every control.

domains:
  capacities:
    medium: {width: 80, feed_forward: 80}
  seeds:
    s2: {init: 2, order: 102}
    s3: {init: 3, order: 103}
  more_seeds: !replace {capacities: [], data_sizes: [], seeds: {}}
  controls:
    size_matched: {capacities: [large], data_sizes: [less]}

structure:
  seeds:
    s2: {init: 2, order: 102}
    s3: {init: 3, order: 103}
