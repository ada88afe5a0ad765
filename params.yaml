# Preset `quick`: both studies on a laptop. docs/parameters.md explains every key.

launcher:  # where training runs; changing it invalidates no stage
  kind: local  # local, accelerate or slurm
  processes: 1
  options: []

domains:
  corpus:
    source: newsgroups
    path: data/corpus
    files: []
    read: {}
    sample: 30000
    seed: 0
    domains:
      computers:
        label: Computers
        match: [comp.graphics, comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware, comp.windows.x]
      recreation:
        label: Recreation
        match: [rec.autos, rec.motorcycles, rec.sport.baseball, rec.sport.hockey]
      science:
        label: Science
        match: [sci.crypt, sci.electronics, sci.med, sci.space]
  split:
    train: 20000
    validation: 60
    test: 120
    passage_words: 48
    overlap_words: 13
    placebo: false
    seed: 0
  words:
    min_documents: 20
    max_elsewhere: 10
  tokenizer:
    name: null
    vocabulary: 1024
    whole_words: 60
    special_tokens: false
  max_pieces: 4096
  model:
    architecture: modernbert
    layers: 2
    heads: 2
    max_length: 32
    dropout: 0.0
    init_scale: 0.03
    options:  # these let so small a model learn from its neighbours within seconds
      layer_types: [sliding_attention, full_attention]
      local_attention: 2
      attention_bias: true
      classifier_activation: linear
  capacities:
    small: {width: 64, feed_forward: 64}
    large: {width: 96, feed_forward: 96}
  data_sizes:  # training documents per domain
    less: 400
    more: 800
  seeds:
    s1: {init: 1, order: 101}
  more_seeds:  # a verdict needs three seeds, and is far steadier with four
    capacities: [large]
    data_sizes: [less]
    seeds:
      s2: {init: 2, order: 102}
      s3: {init: 3, order: 103}
      s4: {init: 4, order: 104}
  training:
    steps: 850
    epochs: 5  # with steps, these are equal shares of them
    patience: 5
    checkpoints: [0, 1, 2, 3, 5]
    batch_size: 64
    first_lengths: []
    mask_share: 0.4
    optimizer: muon
    learning_rate: 0.016
    warmup_share: 0.02
    decay_share: 0.5
    adam_beta2: 0.95
    weight_decay: 0.03
    clip: 1.0
    precision: auto
  controls:  # the cells that get the controls which need more training
    other_seed: {capacities: [large], data_sizes: [less]}
    ceiling: {capacities: [large], data_sizes: [less]}
    size_matched: {capacities: [], data_sizes: []}
  reading:
    mask_share: 0.0
    special_tokens: false
  activations:
    layers: [0, -1]
    dtype: float32
  scores:
    keep: 0.99
    directions: 32
    measures: [svcca, cka]
    epoch_measures: [svcca]

structure:
  path: data/tagged
  text:
    format: wikipedia_sample
    files: []
    drop_below: 0
    unknown_below: 10
    longest_articles: 100
    shared_test_tokens: 20000
    seed: 0
  tagger: textblob
  tasks:
    upos: {label: Universal POS, kind: syntax, tags: upos}
    penn: {label: Penn POS, kind: syntax, tags: penn}
    coarse: {label: Coarse semantic, kind: semantics, tags: coarse}
    fine: {label: Fine semantic, kind: semantics, tags: fine}
    document: {label: Document, kind: topic, tags: document}
  model:
    width: 96
    dropout: 0.2
  seeds:
    s1: {init: 1, order: 101}
  language_model:
    epochs: 24
    stop_after_cuts: 2
    min_gain: 0.03
    batch_size: 40
    steps: 35
    learning_rate: 20.0
    cut: 4.0
    clip: 0.25
    within_first_epoch: [0.1, 0.25, 0.5]
    precision: auto
  taggers:
    epochs: 6
    batch_size: 20
    steps: 35
    learning_rate: 20.0
    cut: 4.0
    clip: 0.25
    precision: auto
  scores:
    keep: 0.99
    directions: 32
    measures: [svcca, cka]
    epoch_measures: [svcca]
  probes:
    train_tokens: 12000
    test_tokens: 8000
    epochs: 4
