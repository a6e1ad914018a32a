agentlay:
  stage: {stage}
  image: rust:latest
  inherit:
    default: false
  script:
    - cargo install --locked --git "$AGENTLAY_GIT_URL" agentlay
    - {command}
