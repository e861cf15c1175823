# PIPELINE DEFINITION
# Name: verify-dataset
# Description: Checks a dataset against its manifest, and reports every problem with its cause.
# Inputs:
#    algorithm: str [Default: 'auto']
#    allow_damaged: bool [Default: False]
#    check_contents: bool [Default: False]
#    config: str [Default: '']
#    count_rows: bool [Default: True]
#    dataset: system.Artifact
#    dataset_uri: str [Default: '']
#    duplicate_files: bool [Default: False]
#    enforce: bool [Default: True]
#    exclude: list
#    follow_links: str [Default: '']
#    format: str [Default: 'auto']
#    include: list
#    key_columns: list
#    leakage_columns: list
#    manifest: system.Artifact
#    manifest_uri: str [Default: '']
#    mode: str [Default: 'all_checks']
#    since: system.Artifact
#    since_uri: str [Default: '']
#    splits: list
#    store_checksums: bool [Default: False]
#    workers: int [Default: 0.0]
# Outputs:
#    digest: str
#    findings: system.Artifact
#    message: str
#    metrics: system.Metrics
#    num_bytes: int
#    passed: bool
#    report: system.HTML
components:
  comp-verify-dataset:
    executorLabel: exec-verify-dataset
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either dataset_uri or the artifact dataset.
          isOptional: true
        manifest:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either manifest_uri or the artifact manifest.
          isOptional: true
        since:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either since_uri or the artifact since.
          isOptional: true
      parameters:
        algorithm:
          defaultValue: auto
          description: 'The algorithm of a checksum list. By default the length of
            its digests decides. Choices: ["auto", "blake2b", "blake2s", "sha3_256",
            "sha3_512"].'
          isOptional: true
          parameterType: STRING
        allow_damaged:
          defaultValue: false
          description: Report damaged data files and gaps in numbered shards as warnings,
            not errors.
          isOptional: true
          parameterType: BOOLEAN
        check_contents:
          defaultValue: false
          description: Look for damage with each format's own checksums and end markers.
            Needs no manifest.
          isOptional: true
          parameterType: BOOLEAN
        config:
          defaultValue: ''
          description: The Hugging Face config to check, where there are several.
          isOptional: true
          parameterType: STRING
        count_rows:
          defaultValue: true
          description: Count the rows of each split. On by default.
          isOptional: true
          parameterType: BOOLEAN
        dataset_uri:
          defaultValue: ''
          description: A folder, a prefix or a single file. Give either dataset_uri
            or the artifact dataset.
          isOptional: true
          parameterType: STRING
        duplicate_files:
          defaultValue: false
          description: Fail on identical files in two splits, and warn of copies in
            one. Needs no manifest.
          isOptional: true
          parameterType: BOOLEAN
        enforce:
          defaultValue: true
          description: Fail when the dataset does not pass. Turn it off in a pipeline,
            and let gate fail instead.
          isOptional: true
          parameterType: BOOLEAN
        exclude:
          description: Leave out the files that match one of these globs.
          isOptional: true
          parameterType: LIST
        follow_links:
          defaultValue: ''
          description: A folder outside the dataset that its symbolic links may lead
            into, such as a cache.
          isOptional: true
          parameterType: STRING
        format:
          defaultValue: auto
          description: 'The format of the data files. By default their extensions
            decide. Choices: ["auto", "csv", "tsv", "json", "text", "parquet", "arrow"].'
          isOptional: true
          parameterType: STRING
        include:
          description: Check only the files that match one of these globs.
          isOptional: true
          parameterType: LIST
        key_columns:
          description: Fail if two rows of one split have the same values in all of
            these columns.
          isOptional: true
          parameterType: LIST
        leakage_columns:
          description: Fail if rows of different splits have the same values in all
            of these columns.
          isOptional: true
          parameterType: LIST
        manifest_uri:
          defaultValue: ''
          description: The manifest. By default it is looked for at the top of the
            dataset. Give either manifest_uri or the artifact manifest.
          isOptional: true
          parameterType: STRING
        mode:
          defaultValue: all_checks
          description: 'What to compare. basic_checks leaves out digests, and no_checks
            skips everything. Choices: ["all_checks", "basic_checks", "no_checks"].'
          isOptional: true
          parameterType: STRING
        since_uri:
          defaultValue: ''
          description: An earlier findings file. Files that still have the same size
            and version are not hashed. Give either since_uri or the artifact since.
          isOptional: true
          parameterType: STRING
        splits:
          description: Assign files to splits by NAME=GLOB, such as test=holdout*.
            By default their names decide.
          isOptional: true
          parameterType: LIST
        store_checksums:
          defaultValue: false
          description: Compare the checksums that GCS or S3 holds, instead of downloading.
          isOptional: true
          parameterType: BOOLEAN
        workers:
          defaultValue: 0.0
          description: How many files to read at once. 0 means one for each core up
            to 8, or 16 from a store.
          isOptional: true
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Every finding, the splits, the offending rows and each file's
            result, as JSON.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: The numbers of files, bytes, rows, errors and warnings.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: The verdict and the findings, as a page.
      parameters:
        digest:
          description: A hash of the content, wherever it is stored. It is empty unless
            every byte was hashed.
          parameterType: STRING
        message:
          description: A short text that names the first errors.
          parameterType: STRING
        num_bytes:
          description: The stored size of the content.
          parameterType: NUMBER_INTEGER
        passed:
          description: Whether no error was found.
          parameterType: BOOLEAN
deploymentSpec:
  executors:
    exec-verify-dataset:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.verify_dataset:verify_dataset
        - --input_rules={"choices":{"mode":["all_checks","basic_checks","no_checks"],"format":["auto","csv","tsv","json","text","parquet","arrow"],"algorithm":["auto","blake2b","blake2s","sha3_256","sha3_512"]}}
        - --protocol=kfp.dsl.executor_main
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 2.0
          cpuRequest: 2.0
          memoryLimit: 2.0
          memoryRequest: 2.0
          resourceCpuLimit: '2'
          resourceCpuRequest: '2'
          resourceMemoryLimit: 2G
          resourceMemoryRequest: 2G
pipelineInfo:
  name: verify-dataset
root:
  dag:
    outputs:
      artifacts:
        findings:
          artifactSelectors:
          - outputArtifactKey: findings
            producerSubtask: verify-dataset
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: verify-dataset
        report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: verify-dataset
      parameters:
        digest:
          valueFromParameter:
            outputParameterKey: digest
            producerSubtask: verify-dataset
        message:
          valueFromParameter:
            outputParameterKey: message
            producerSubtask: verify-dataset
        num_bytes:
          valueFromParameter:
            outputParameterKey: num_bytes
            producerSubtask: verify-dataset
        passed:
          valueFromParameter:
            outputParameterKey: passed
            producerSubtask: verify-dataset
    tasks:
      verify-dataset:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-verify-dataset
        inputs:
          artifacts:
            dataset:
              componentInputArtifact: dataset
            manifest:
              componentInputArtifact: manifest
            since:
              componentInputArtifact: since
          parameters:
            algorithm:
              componentInputParameter: algorithm
            allow_damaged:
              componentInputParameter: allow_damaged
            check_contents:
              componentInputParameter: check_contents
            config:
              componentInputParameter: config
            count_rows:
              componentInputParameter: count_rows
            dataset_uri:
              componentInputParameter: dataset_uri
            duplicate_files:
              componentInputParameter: duplicate_files
            enforce:
              componentInputParameter: enforce
            exclude:
              componentInputParameter: exclude
            follow_links:
              componentInputParameter: follow_links
            format:
              componentInputParameter: format
            include:
              componentInputParameter: include
            key_columns:
              componentInputParameter: key_columns
            leakage_columns:
              componentInputParameter: leakage_columns
            manifest_uri:
              componentInputParameter: manifest_uri
            mode:
              componentInputParameter: mode
            since_uri:
              componentInputParameter: since_uri
            splits:
              componentInputParameter: splits
            store_checksums:
              componentInputParameter: store_checksums
            workers:
              componentInputParameter: workers
        taskInfo:
          name: verify-dataset
  inputDefinitions:
    artifacts:
      dataset:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Give either dataset_uri or the artifact dataset.
        isOptional: true
      manifest:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Give either manifest_uri or the artifact manifest.
        isOptional: true
      since:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Give either since_uri or the artifact since.
        isOptional: true
    parameters:
      algorithm:
        defaultValue: auto
        description: 'The algorithm of a checksum list. By default the length of its
          digests decides. Choices: ["auto", "blake2b", "blake2s", "sha3_256", "sha3_512"].'
        isOptional: true
        parameterType: STRING
      allow_damaged:
        defaultValue: false
        description: Report damaged data files and gaps in numbered shards as warnings,
          not errors.
        isOptional: true
        parameterType: BOOLEAN
      check_contents:
        defaultValue: false
        description: Look for damage with each format's own checksums and end markers.
          Needs no manifest.
        isOptional: true
        parameterType: BOOLEAN
      config:
        defaultValue: ''
        description: The Hugging Face config to check, where there are several.
        isOptional: true
        parameterType: STRING
      count_rows:
        defaultValue: true
        description: Count the rows of each split. On by default.
        isOptional: true
        parameterType: BOOLEAN
      dataset_uri:
        defaultValue: ''
        description: A folder, a prefix or a single file. Give either dataset_uri
          or the artifact dataset.
        isOptional: true
        parameterType: STRING
      duplicate_files:
        defaultValue: false
        description: Fail on identical files in two splits, and warn of copies in
          one. Needs no manifest.
        isOptional: true
        parameterType: BOOLEAN
      enforce:
        defaultValue: true
        description: Fail when the dataset does not pass. Turn it off in a pipeline,
          and let gate fail instead.
        isOptional: true
        parameterType: BOOLEAN
      exclude:
        description: Leave out the files that match one of these globs.
        isOptional: true
        parameterType: LIST
      follow_links:
        defaultValue: ''
        description: A folder outside the dataset that its symbolic links may lead
          into, such as a cache.
        isOptional: true
        parameterType: STRING
      format:
        defaultValue: auto
        description: 'The format of the data files. By default their extensions decide.
          Choices: ["auto", "csv", "tsv", "json", "text", "parquet", "arrow"].'
        isOptional: true
        parameterType: STRING
      include:
        description: Check only the files that match one of these globs.
        isOptional: true
        parameterType: LIST
      key_columns:
        description: Fail if two rows of one split have the same values in all of
          these columns.
        isOptional: true
        parameterType: LIST
      leakage_columns:
        description: Fail if rows of different splits have the same values in all
          of these columns.
        isOptional: true
        parameterType: LIST
      manifest_uri:
        defaultValue: ''
        description: The manifest. By default it is looked for at the top of the dataset.
          Give either manifest_uri or the artifact manifest.
        isOptional: true
        parameterType: STRING
      mode:
        defaultValue: all_checks
        description: 'What to compare. basic_checks leaves out digests, and no_checks
          skips everything. Choices: ["all_checks", "basic_checks", "no_checks"].'
        isOptional: true
        parameterType: STRING
      since_uri:
        defaultValue: ''
        description: An earlier findings file. Files that still have the same size
          and version are not hashed. Give either since_uri or the artifact since.
        isOptional: true
        parameterType: STRING
      splits:
        description: Assign files to splits by NAME=GLOB, such as test=holdout*. By
          default their names decide.
        isOptional: true
        parameterType: LIST
      store_checksums:
        defaultValue: false
        description: Compare the checksums that GCS or S3 holds, instead of downloading.
        isOptional: true
        parameterType: BOOLEAN
      workers:
        defaultValue: 0.0
        description: How many files to read at once. 0 means one for each core up
          to 8, or 16 from a store.
        isOptional: true
        parameterType: NUMBER_INTEGER
  outputDefinitions:
    artifacts:
      findings:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Every finding, the splits, the offending rows and each file's
          result, as JSON.
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
        description: The numbers of files, bytes, rows, errors and warnings.
      report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
        description: The verdict and the findings, as a page.
    parameters:
      digest:
        description: A hash of the content, wherever it is stored. It is empty unless
          every byte was hashed.
        parameterType: STRING
      message:
        description: A short text that names the first errors.
        parameterType: STRING
      num_bytes:
        description: The stored size of the content.
        parameterType: NUMBER_INTEGER
      passed:
        description: Whether no error was found.
        parameterType: BOOLEAN
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
