# Preset `amazon`: the domain paper's grid at full size, for GPUs. Run `domainlens estimate` first.
# A file of the same name in data/corpus is used in place of its download.

launcher:  # where training runs; changing it invalidates no stage
  kind: local  # local, accelerate or slurm
  processes: 1
  options: []

domains:
  corpus:
    source: files
    path: data/corpus
    files:
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Books_5.json.gz}
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Clothing_Shoes_and_Jewelry_5.json.gz}
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Electronics_5.json.gz}
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Home_and_Kitchen_5.json.gz}
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Movies_and_TV_5.json.gz}
    read: {text: [reviewText]}
    sample: 30000
    seed: 0
    domains:
      books: {label: Books, match: [Books_5]}
      clothing: {label: Clothing Shoes and Jewelry, match: [Clothing_Shoes_and_Jewelry_5]}
      electronics: {label: Electronics, match: [Electronics_5]}
      home: {label: Home and Kitchen, match: [Home_and_Kitchen_5]}
      movies: {label: Movies and TV, match: [Movies_and_TV_5]}
  split:
    train: 20000
    validation: 2000
    test: 2500
    passage_words: 512
    overlap_words: 13
    placebo: false
    seed: 0
  words:
    min_documents: 20
    max_elsewhere: 10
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
  capacities:
    c10: {width: 72, feed_forward: 3072}
    c25: {width: 192, feed_forward: 3072}
    c50: {width: 384, feed_forward: 3072}
    c75: {width: 576, feed_forward: 3072}
    c100: {width: 768, feed_forward: 3072}
  data_sizes:  # training documents per domain
    d10: 1000
    d50: 5000
    d100: 10000
    d200: 20000
  seeds:
    s1: {init: 1, order: 101}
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
    precision: auto
  controls:  # the cells that get the controls which need more training
    other_seed: {capacities: [c100], data_sizes: [d100]}
    ceiling: {capacities: [c100], data_sizes: [d100]}
    size_matched: {capacities: [], data_sizes: []}
  reading:
    mask_share: 0.0
    special_tokens: false
  activations:
    layers: [0, -1]
    dtype: float16
  scores:
    keep: 0.99
    measures: [svcca, pwcca, cka, procrustes]
    epoch_measures: [svcca]

structure:
  path: data/tagged
  text:
    format: wikipedia_sample
    files: []
    drop_below: 0
    unknown_below: 10
    longest_articles: 100
    shared_test_tokens: 30000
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
    epochs: 8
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
    measures: [svcca, pwcca, cka, procrustes]
    epoch_measures: [svcca]
  probes:
    train_tokens: 16000
    test_tokens: 10000
    epochs: 4
