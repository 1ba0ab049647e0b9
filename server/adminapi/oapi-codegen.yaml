package: adminapi
output: api.gen.go
generate:
  models: true
  gin-server: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
compatibility:
  always-prefix-enum-values: true
