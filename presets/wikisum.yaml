# Preset `wikisum`: the domain paper's second corpus, for GPUs. WikiSum names no categories, so
# supply data/corpus/categories.csv with the columns url and category. If a domain is too small
# for these sizes, the split stage says how many documents it has.

domains:
  corpus:
    source: files
    files:
      - {url: https://wikisum.s3.amazonaws.com/WikiSumDataset.zip}
    read: {text: [article, summary], mapping: {file: categories.csv, key: url, domain: category}}
    domains: !replace
      education: {label: Education}
      food: {label: Food}
      health: {label: Health}
      home: {label: Home}
      pets: {label: Pets}
  split:
    validation: 200
    test: 250
    passage_words: 512
  tokenizer:
    name: google-bert/bert-base-uncased
    vocabulary: 30522
    whole_words: 0
    special_tokens: true
  max_pieces: 510
  model:
    layers: 12
    heads: 12
    max_length: 512
    dropout: 0.1
    init_scale: 0.02
  capacities: !replace
    c10: {width: 72, feed_forward: 3072}
    c25: {width: 192, feed_forward: 3072}
    c50: {width: 384, feed_forward: 3072}
    c75: {width: 576, feed_forward: 3072}
    c100: {width: 768, feed_forward: 3072}
  data_sizes: !replace
    d10: 100
    d50: 500
    d100: 1000
    d200: 2000
  training:
    epochs: 500
    patience: 20
    checkpoints: [0, 1, 2, 5, 10, 20, 50, 100, 200, 500]
    batch_size: 128
    first_lengths: []
    mask_share: 0.15
    learning_rate: 5e-05
    warmup_share: 0.0
    adam_beta2: 0.999
    weight_decay: 0.0
    clip: null
  controls:
    other_seed: {capacities: [c100], data_sizes: [d100]}
    ceiling: {capacities: [c100], data_sizes: [d100]}
  activations:
    dtype: float16
  scores:
    epoch_measures: [svcca]
