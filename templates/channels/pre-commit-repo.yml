- repo: local
  hooks:
    - id: agentlay
      name: agentlay check
      entry: {command}
      language: system
      pass_filenames: false
      always_run: true
