package: plugincontract
output: api.gen.go
generate:
  models: true
  gin-server: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
compatibility:
  always-prefix-enum-values: true
