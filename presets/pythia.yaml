# Preset `pythia`: EleutherAI's Pythia-14m over its training, on the default corpus. It trains nothing.

domains: !remove ""
structure: !remove ""

series:
  sources: [EleutherAI/pythia-14m]
  revisions: [step0, step1, step128, step512, step1000, step4000, step16000, step64000, step143000]
  corpus:
    source: newsgroups
    path: data/corpus
    files: []
    read: {}
    sample: 200  # documents per domain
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
  reading:
    tokenizer: null
    max_length: 128
    layers: []  # all
    batch_size: 16
  scores:
    keep: 0.99
    directions: 32
    measures: [svcca, cka]
    pool: token
    keep_outliers: false
