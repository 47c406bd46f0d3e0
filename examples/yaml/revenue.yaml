# Adds up the revenue from each product. It needs `pip install "apache-beam[yaml]"`.
#
#   python -m apache_beam.yaml.main --yaml_pipeline_file=examples/yaml/revenue.yaml --runner=fresnel_beam.FresnelRunner
pipeline:
  type: chain
  transforms:
    - type: Create
      config:
        elements:
          - { product: lens, price: 30, quantity: 2, paid: true }
          - { product: lens, price: 30, quantity: 3, paid: true }
          - { product: prism, price: 12, quantity: 2, paid: true }
          - { product: prism, price: 12, quantity: 9, paid: false }
    - type: Filter
      config:
        language: python
        keep: paid
    - type: MapToFields
      config:
        language: python
        fields:
          product: product
          revenue:
            expression: price * quantity
            output_type: integer
    - type: Combine
      config:
        language: python
        group_by: product
        combine:
          revenue: sum
    - type: PyTransform
      name: Print
      config:
        constructor: __callable__
        kwargs:
          source: |
            import json
            import apache_beam as beam

            def show(rows):
                return rows | beam.Map(lambda row: print(json.dumps(row._asdict())) or row)
