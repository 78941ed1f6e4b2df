# Deploys fs-spark as a job. This bundle has not yet run on a Databricks workspace: see docs/deployment.md.
#
#   databricks bundle deploy
#   databricks bundle run select_features -- --input main.risk.loans --target defaulted --output main.feature_selection
bundle:
  name: fs-spark

# All but the last are the defaults of the job's parameters, which each run can set.
variables:
  input:
    description: A catalog table, or a CSV, Parquet or Delta path.
    default: ""
  target:
    description: The column to predict.
    default: ""
  output:
    description: The catalog.schema that takes the result tables.
    default: ""
  report:
    description: The report's file, in a volume that exists.
    default: ""
  exclude:
    description: Columns that are never candidates, separated by commas.
    default: ""
  config:
    description: A file of settings in conf/.
    default: defaults.yml
  node_type:
    description: The job cluster's machines. The default is an AWS type that has a disk of its own.
    default: m6id.2xlarge

artifacts:
  wheel:
    type: whl
    path: .
    build: python3 -m pip wheel --no-deps --wheel-dir dist .
    dynamic_version: true

resources:
  jobs:
    select_features:
      name: fs-spark
      # Databricks hands each to the task as --name=value. An empty one is unset.
      parameters:
        - {name: input, default: "${var.input}"}
        - {name: target, default: "${var.target}"}
        - {name: output, default: "${var.output}"}
        - {name: report, default: "${var.report}"}
        - {name: exclude, default: "${var.exclude}"}
        - {name: config, default: "${workspace.file_path}/conf/${var.config}"}
        - {name: settings, default: ""}
        - {name: name, default: ""}
        - {name: mlflow, default: ""}
      tasks:
        - task_key: select
          max_retries: 1
          python_wheel_task:
            package_name: fs_spark
            entry_point: select_features
            named_parameters:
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
                  - xgboost-cpu>=2.1
                  - mlflow-skinny>=2.11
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
                - pypi: {package: xgboost-cpu>=2.1}
                - pypi: {package: mlflow-skinny>=2.11}
