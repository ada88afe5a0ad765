# Preset `smoke`: made-up text and tiny models, for tests. It needs no network and shows nothing.

launcher:  # where training runs; changing it invalidates no stage
  kind: local  # local, accelerate or slurm
  processes: 1
  options: []

domains:
  corpus:
    source: synthetic
    path: data/corpus
    files: []
    read: {}
    sample: 300
    seed: 0
    domains:
      alpha: {label: Alpha}
      beta: {label: Beta}
  split:
    train: 20000
    validation: 20
    test: 60
    passage_words: 48
    overlap_words: 13
    placebo: false
    seed: 0
  words:
    min_documents: 3
    max_elsewhere: 1
  tokenizer:
    name: null
    vocabulary: 300
    whole_words: 60
    special_tokens: true
  max_pieces: 48
  model:
    layers: 2
    heads: 2
    max_length: 16
    dropout: 0.1
    init_scale: 0.07
  capacities:
    small: {width: 16, feed_forward: 32}
  data_sizes:  # training documents per domain
    less: 100
  seeds:
    s1: {init: 1, order: 101}
  training:
    epochs: 3
    patience: 3
    checkpoints: [0, 1, 3]
    batch_size: 32
    first_lengths: [8]
    mask_share: 0.35
    learning_rate: 8.0e-3
    warmup_share: 0.5
    adam_beta2: 0.98
    weight_decay: 0.1
    clip: 1.0
    precision: fp32
  controls:  # the cells that get the controls which need more training
    other_seed: {capacities: [small], data_sizes: [less]}
    ceiling: {capacities: [], data_sizes: []}
    size_matched: {capacities: [], data_sizes: []}
  reading:
    mask_share: 0.0
    special_tokens: false
  activations:
    layers: [0, -1]
    dtype: float32
  scores:
    keep: 0.99
    measures: [svcca, pwcca, cka, procrustes]
    epoch_measures: [svcca, cka]

structure:
  path: data/tagged
  text:
    format: synthetic
    files: []
    drop_below: 0
    unknown_below: 2
    longest_articles: 12
    shared_test_tokens: 2000
    seed: 0
  tagger: textblob
  tasks:
    document: {label: Document, kind: topic, tags: document}
  model:
    width: 16
    dropout: 0.2
  seeds:
    s1: {init: 1, order: 101}
  language_model:
    epochs: 3
    batch_size: 10
    steps: 20
    learning_rate: 20.0
    cut: 4.0
    clip: 0.25
    within_first_epoch: [0.5]
    precision: fp32
  taggers:
    epochs: 2
    batch_size: 20
    steps: 35
    learning_rate: 20.0
    cut: 4.0
    clip: 0.25
    precision: fp32
  scores:
    keep: 0.99
    measures: [svcca, pwcca, cka, procrustes]
    epoch_measures: [svcca]
  probes:
    train_tokens: 2000
    test_tokens: 2000
    epochs: 2
