# Preset `amazon`: the domain paper's grid at full size, for GPUs. Run `domainlens estimate` first.
# A file of the same name in data/corpus is used in place of its download.

domains:
  corpus:
    source: files
    files:
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Books_5.json.gz}
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Clothing_Shoes_and_Jewelry_5.json.gz}
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Electronics_5.json.gz}
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Home_and_Kitchen_5.json.gz}
      - {url: https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall/Movies_and_TV_5.json.gz}
    read: {text: [reviewText]}
    domains: !replace
      books: {label: Books, match: [Books_5]}
      clothing: {label: Clothing Shoes and Jewelry, match: [Clothing_Shoes_and_Jewelry_5]}
      electronics: {label: Electronics, match: [Electronics_5]}
      home: {label: Home and Kitchen, match: [Home_and_Kitchen_5]}
      movies: {label: Movies and TV, match: [Movies_and_TV_5]}
  split:
    validation: 2000
    test: 2500
    passage_words: 512
  tokenizer:
    name: google-bert/bert-base-uncased
    vocabulary: 30522
    whole_words: 0
    special_tokens: true
  max_pieces: 510
  model: !replace
    architecture: bert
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
    d10: 1000
    d50: 5000
    d100: 10000
    d200: 20000
  more_seeds: !replace {capacities: [], data_sizes: [], seeds: {}}
  training: !replace
    epochs: 500
    patience: 20
    checkpoints: [0, 1, 2, 5, 10, 20, 50, 100, 200, 500]
    batch_size: 128
    first_lengths: []
    mask_share: 0.15
    learning_rate: 5.0e-5
    warmup_share: 0.0
    adam_beta2: 0.999
    weight_decay: 0.0
    clip: null
    precision: auto
  controls:
    other_seed: {capacities: [c100], data_sizes: [d100]}
    ceiling: {capacities: [c100], data_sizes: [d100]}
    size_matched: {capacities: [c100], data_sizes: [d10]}
  activations: {dtype: float16}
  scores:
    directions: 64
    measures: [svcca, pwcca, cka, procrustes]
