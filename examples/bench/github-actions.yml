# Copy to .github/workflows/bench.yml, and start it from the Actions tab.
#
# It expects the suite in bench/suite.toml, and runners that have invigil, the agents and what
# the project's tests need. To change the number of shards, change the list alone.
name: bench

on: workflow_dispatch

permissions:
  contents: read

jobs:
  shard:
    runs-on: [self-hosted, linux]
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the tasks start from past commits
          persist-credentials: false
      - name: Run this shard
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: invigil bench bench/suite.toml --shard "$SHARD" --out "$RUNNER_TEMP/shard"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard
          overwrite: true

  merge:
    needs: shard
    # Also after a shard has failed, so that the merge names what is missing.
    if: ${{ !cancelled() }}
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - name: Merge
        run: |
          invigil bench merge "$RUNNER_TEMP"/shards/* --out "$RUNNER_TEMP/merged" > "$RUNNER_TEMP/table"
          { echo '```'; cat "$RUNNER_TEMP/table"; echo '```'; } | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: bench
          path: ${{ runner.temp }}/merged
          overwrite: true
