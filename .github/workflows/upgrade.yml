# Reads your Moodle, regenerates the wrappers, builds, tests, and opens a pull
# request that lists what changed. scripts/regenerate does the work, and
# docs/generator.md describes the settings.
name: Moodle upgrade

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
    inputs:
      moodle:
        description: Moodle's directory (default, the variable BEDEL_MOODLE)
        type: string
  workflow_call:
    inputs:
      moodle:
        description: Moodle's directory
        type: string
        required: true
      php:
        description: The command that runs PHP, such as "ssh lms php"
        type: string
      runner:
        description: The runner's label (default, self-hosted)
        type: string
      out:
        description: The generated directory (default, gen)
        type: string
      only:
        description: Globs of the functions to generate (default, all)
        type: string
      bedel-repository:
        description: Your clone of Bedel, as owner/name, when the calling repository is another
        type: string
      bedel-ref:
        description: The commit or tag of that clone
        type: string
    secrets:
      MOODLE_SSH_KEY:
        description: A private key, for a PHP command that uses ssh
      MOODLE_SSH_KNOWN_HOSTS:
        description: The known_hosts line of that host
      BEDEL_GITHUB_TOKEN:
        description: A token that reads a private clone and opens pull requests that start other workflows

permissions:
  contents: write
  pull-requests: write

jobs:
  regenerate:
    # A scheduled run does nothing until a site is named.
    if: inputs.moodle || vars.BEDEL_MOODLE
    runs-on: ${{ inputs.runner || vars.BEDEL_RUNNER || 'self-hosted' }}
    timeout-minutes: 30
    concurrency: moodle-upgrade
    steps:
      - uses: actions/checkout@v4
        with:
          path: module
          token: ${{ secrets.BEDEL_GITHUB_TOKEN || github.token }}
      - uses: actions/checkout@v4
        with:
          path: bedel
          repository: ${{ inputs.bedel-repository || github.repository }}
          ref: ${{ inputs.bedel-ref }}
          token: ${{ secrets.BEDEL_GITHUB_TOKEN || github.token }}
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: bedel/go.mod
          cache-dependency-path: bedel/go.sum
      - name: Regenerate and propose
        working-directory: module
        env:
          BEDEL_MOODLE: ${{ inputs.moodle || vars.BEDEL_MOODLE }}
          BEDEL_PHP: ${{ inputs.php || vars.BEDEL_PHP }}
          BEDEL_OUT: ${{ inputs.out }}
          BEDEL_ONLY: ${{ inputs.only }}
          MOODLE_SSH_KEY: ${{ secrets.MOODLE_SSH_KEY }}
          MOODLE_SSH_KNOWN_HOSTS: ${{ secrets.MOODLE_SSH_KNOWN_HOSTS }}
          GH_TOKEN: ${{ secrets.BEDEL_GITHUB_TOKEN || github.token }}
          GIT_AUTHOR_NAME: github-actions[bot]
          GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
          GIT_COMMITTER_NAME: github-actions[bot]
          GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
        run: ../bedel/scripts/regenerate --pull-request
