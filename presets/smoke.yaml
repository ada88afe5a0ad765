# Preset `smoke`: made-up text and tiny models, for tests. It needs no network and shows nothing.

domains:
  corpus:
    source: synthetic
    sample: 300
    domains: !replace
      alpha: {label: Alpha}
      beta: {label: Beta}
  split: {validation: 20, test: 60}
  words: {min_documents: 3, max_elsewhere: 1}
  tokenizer: {vocabulary: 300, special_tokens: true}
  max_pieces: 48
  model: {architecture: bert, max_length: 16, dropout: 0.1, init_scale: 0.07, options: !remove ""}
  capacities: !replace
    small: {width: 16, feed_forward: 32}
  data_sizes: !replace
    less: 100
  more_seeds: !replace {capacities: [], data_sizes: [], seeds: {}}
  training: !replace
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
  controls:
    other_seed: {capacities: [small]}
    ceiling: {capacities: [], data_sizes: []}
  scores:
    directions: 8
    measures: [svcca, pwcca, cka, procrustes]
    epoch_measures: [svcca, cka]

structure:
  text: {format: synthetic, unknown_below: 2, longest_articles: 12, shared_test_tokens: 2000}
  tasks: !replace
    document: {label: Document, kind: topic, tags: document}
  model: {width: 16}
  language_model:
    epochs: 3
    stop_after_cuts: null
    min_gain: 0.0
    batch_size: 10
    steps: 20
    within_first_epoch: [0.5]
    precision: fp32
  taggers: {epochs: 2, precision: fp32}
  scores:
    directions: 8
    measures: [svcca, pwcca, cka, procrustes]
  probes: {train_tokens: 2000, test_tokens: 2000, epochs: 2}
