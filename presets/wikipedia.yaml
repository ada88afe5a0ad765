# Preset `wikipedia`: the structure paper at full size, for a GPU. Put these in data/tagged: a dump
# of English Wikipedia, and the Groningen Meaning Bank's POS and semantic tags as word-tab-tag files.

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
      politics:
        label: Politics
        match: [talk.politics.guns, talk.politics.mideast, talk.politics.misc]
      religion:
        label: Religion
        match: [alt.atheism, soc.religion.christian, talk.religion.misc]
  split:
    train: 20000
    validation: 100
    test: 300
    passage_words: 48
    overlap_words: 13
    placebo: false
    seed: 0
  words:
    min_documents: 20
    max_elsewhere: 10
  tokenizer:
    name: null
    vocabulary: 2048
    whole_words: 60
    special_tokens: false
  max_pieces: 160
  model:
    layers: 2
    heads: 2
    max_length: 16
    dropout: 0.0
    init_scale: 0.07
  capacities:
    small: {width: 48, feed_forward: 96}
    large: {width: 72, feed_forward: 144}
  data_sizes:  # training documents per domain
    less: 550
    more: 950
  seeds:
    s1: {init: 1, order: 101}
  training:
    epochs: 10
    patience: 3
    checkpoints: [0, 1, 2, 4, 7, 10]
    batch_size: 96
    first_lengths: [4, 4, 4, 4, 8, 8]
    mask_share: 0.35
    learning_rate: 8.0e-3
    warmup_share: 0.5
    adam_beta2: 0.98
    weight_decay: 0.1
    clip: 1.0
    precision: auto
  controls:  # the cells that get the controls which need more training
    other_seed: {capacities: [small], data_sizes: [less]}
    ceiling: {capacities: [small], data_sizes: [less]}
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
    format: wikipedia
    files: [enwiki-latest-pages-articles.xml.bz2]
    drop_below: 100
    unknown_below: 100
    longest_articles: 100
    shared_test_tokens: 191000
    seed: 0
  tagger: spacy
  tasks:
    upos: {label: Universal POS, kind: syntax, tags: upos}
    penn: {label: Penn POS, kind: syntax, tags: given, format: columns, files: [gmb_pos.tsv]}
    coarse: {label: Coarse semantic, kind: semantics, tags: coarse, format: columns, files: [gmb_sem.tsv]}
    fine: {label: Fine semantic, kind: semantics, tags: fine, format: columns, files: [gmb_sem.tsv]}
    document: {label: Document, kind: topic, tags: document}
  model:
    width: 200
    dropout: 0.2
  seeds:
    s1: {init: 1, order: 101}
  language_model:
    epochs: 50
    batch_size: 40
    steps: 35
    learning_rate: 20.0
    cut: 4.0
    clip: 0.25
    within_first_epoch: [0.1, 0.25, 0.5]
    precision: auto
  taggers:
    epochs: 40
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
    train_tokens: 200000
    test_tokens: 50000
    epochs: 4
