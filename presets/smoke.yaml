# Preset `smoke`: made-up text and tiny models, for tests. It needs no network and shows nothing.

domains:
  corpus:
    source: synthetic
    sample: 300
    domains: !replace
      alpha: {label: Alpha}
      beta: {label: Beta}
  split:
    validation: 20
    test: 60
  words:
    min_documents: 3
    max_elsewhere: 1
  tokenizer:
    vocabulary: 300
    special_tokens: true
  max_pieces: 48
  model:
    dropout: 0.1
  capacities: !replace
    small: {width: 16, feed_forward: 32}
  data_sizes: !replace
    less: 100
  training:
    epochs: 3
    checkpoints: [0, 1, 3]
    batch_size: 32
    first_lengths: [8]
    precision: fp32
  controls:
    ceiling: {capacities: [], data_sizes: []}
structure:
  text:
    format: synthetic
    unknown_below: 2
    longest_articles: 12
    shared_test_tokens: 2000
  tasks: !replace
    document: {label: Document, kind: topic, tags: document}
  model:
    width: 16
  language_model:
    epochs: 3
    batch_size: 10
    steps: 20
    within_first_epoch: [0.5]
    precision: fp32
  taggers:
    epochs: 2
    precision: fp32
  probes:
    train_tokens: 2000
    test_tokens: 2000
    epochs: 2
