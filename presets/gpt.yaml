# Preset `gpt`: the domain study with a decoder, of the family of Pythia. It has no structure study.

domains:
  model: {architecture: gpt_neox, init_scale: 0.1, options: !remove ""}
  training: {steps: 300}

structure: !remove ""
