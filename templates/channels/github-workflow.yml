name: agentlay
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "$AGENTLAY_GIT_URL" agentlay
        env:
          AGENTLAY_GIT_URL: ${{ vars.AGENTLAY_GIT_URL }}
      - run: {command}
