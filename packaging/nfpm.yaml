# scripts/dist runs this from the project's root.
name: bedel
arch: ${ARCH}
version: ${DEB_VERSION}
version_schema: none
section: web
maintainer: The Bedel project
license: Apache-2.0
description: |
  Moodle for AI assistants
  Bedel serves a Moodle site's web services over MCP, behind keys that say
  what each assistant may do.
depends: [init-system-helpers]
recommends: [ca-certificates]
suggests: [php-cli]
umask: 0o022
contents:
  - {src: dist/work/bedel, dst: /usr/bin/bedel, file_info: {mode: 0o755}}
  - {src: packaging/bedel.service, dst: /usr/lib/systemd/system/bedel.service}
  - {src: packaging/default, dst: /etc/default/bedel, type: config|noreplace, file_info: {mode: 0o600}}
  - {src: dist/work/bash, dst: /usr/share/bash-completion/completions/bedel}
  - {src: dist/work/zsh, dst: /usr/share/zsh/vendor-completions/_bedel}
  - {src: dist/work/fish, dst: /usr/share/fish/vendor_completions.d/bedel.fish}
  - {src: docs/*.md, dst: /usr/share/doc/bedel/docs/}
  - {src: packaging/proxy/*, dst: /usr/share/doc/bedel/packaging/proxy/}
  - {src: LICENSE, dst: /usr/share/doc/bedel/copyright}
scripts:
  postinstall: packaging/postinstall
  preremove: packaging/preremove
