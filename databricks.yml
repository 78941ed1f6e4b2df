# Deploys fs-spark as a job. This bundle has not yet run on a Databricks workspace: see docs/deployment.md.
#
#   databricks bundle deploy --var input=main.risk.loans --var target=defaulted \
#     --var output=main.feature_selection --var report=/Volumes/main/feature_selection/reports/report.html
#   databricks bundle run select_features   # with the same --var options
bundle:
  name: fs-spark

variables:
  input:
    description: A catalog table, or a CSV, Parquet or Delta path.
  target:
    description: The column to predict.
  output:
    description: The catalog.schema that takes the result tables.
  report:
    description: The report's file, in a volume that exists.
  exclude:
    description: Columns that are never candidates, separated by commas.
    default: ""
  config:
    description: A file of settings in conf/.
    default: defaults.yml
  node_type:
    description: The job cluster's machines. The default is an AWS type.
    default: m6i.2xlarge

artifacts:
  wheel:
    type: whl
    path: .
    build: python -m pip wheel --no-deps --wheel-dir dist .
    dynamic_version: true

resources:
  jobs:
    select_features:
      name: fs-spark
      tasks:
        - task_key: select
          max_retries: 1
          python_wheel_task:
            package_name: fs_spark
            entry_point: select_features
            named_parameters:
              input: ${var.input}
              target: ${var.target}
              output: ${var.output}
              report: ${var.report}
              exclude: ${var.exclude}
              config: ${workspace.file_path}/conf/${var.config}
              # A retried task keeps this id, so it replaces its unfinished attempt.
              run-id: job-{{job.run_id}}

targets:
  serverless:
    default: true
    resources:
      jobs:
        select_features:
          environments:
            - environment_key: fs_spark
              spec:
                environment_version: "4"
                dependencies:
                  - ./dist/*.whl
          tasks:
            - task_key: select
              environment_key: fs_spark

  job_cluster:
    resources:
      jobs:
        select_features:
          job_clusters:
            - job_cluster_key: workers
              new_cluster:
                spark_version: 17.3.x-scala2.13
                node_type_id: ${var.node_type}
                num_workers: 2
                data_security_mode: SINGLE_USER
          tasks:
            - task_key: select
              job_cluster_key: workers
              libraries:
                - whl: ./dist/*.whl
