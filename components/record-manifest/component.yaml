# PIPELINE DEFINITION
# Name: record-manifest
# Description: Records every file's size, digests and rows, and each split's columns, for verify-dataset.
# Inputs:
#    count_rows: bool [Default: True]
#    dataset: system.Artifact
#    dataset_uri: str [Default: '']
#    exclude: list
#    follow_links: str [Default: '']
#    format: str [Default: 'auto']
#    include: list
#    since: system.Artifact
#    since_uri: str [Default: '']
#    splits: list
#    workers: int [Default: 0.0]
# Outputs:
#    checksums: system.Artifact
#    digest: str
#    files: int
#    manifest: system.Artifact
#    metrics: system.Metrics
#    report: system.HTML
components:
  comp-record-manifest:
    executorLabel: exec-record-manifest
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either dataset_uri or the artifact dataset.
          isOptional: true
        since:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either since_uri or the artifact since.
          isOptional: true
      parameters:
        count_rows:
          defaultValue: true
          description: Record splits and their rows. On by default.
          isOptional: true
          parameterType: BOOLEAN
        dataset_uri:
          defaultValue: ''
          description: A folder, a prefix or a single file. Give either dataset_uri
            or the artifact dataset.
          isOptional: true
          parameterType: STRING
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
          description: Record only the files that match one of these globs.
          isOptional: true
          parameterType: LIST
        since_uri:
          defaultValue: ''
          description: An earlier manifest. Files that still have the same size and
            version are not read again. Give either since_uri or the artifact since.
          isOptional: true
          parameterType: STRING
        splits:
          description: Assign files to splits by NAME=GLOB, such as test=holdout*.
            By default their names decide.
          isOptional: true
          parameterType: LIST
        workers:
          defaultValue: 0.0
          description: How many files to read at once. 0 means one for each core up
            to 8, or 16 from a store.
          isOptional: true
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        checksums:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The same files as a list for sha256sum -c.
        manifest:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The manifest, as JSON.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: The numbers of files, bytes and rows.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: What was recorded, as a page.
      parameters:
        digest:
          description: Identifies the recorded files. verify-dataset gives the same
            for the same content.
          parameterType: STRING
        files:
          description: How many files were recorded.
          parameterType: NUMBER_INTEGER
deploymentSpec:
  executors:
    exec-record-manifest:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.record_manifest:record_manifest
        - --input_rules={"choices":{"format":["auto","csv","tsv","json","text","parquet","arrow"]}}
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
  name: record-manifest
root:
  dag:
    outputs:
      artifacts:
        checksums:
          artifactSelectors:
          - outputArtifactKey: checksums
            producerSubtask: record-manifest
        manifest:
          artifactSelectors:
          - outputArtifactKey: manifest
            producerSubtask: record-manifest
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: record-manifest
        report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: record-manifest
      parameters:
        digest:
          valueFromParameter:
            outputParameterKey: digest
            producerSubtask: record-manifest
        files:
          valueFromParameter:
            outputParameterKey: files
            producerSubtask: record-manifest
    tasks:
      record-manifest:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-record-manifest
        inputs:
          artifacts:
            dataset:
              componentInputArtifact: dataset
            since:
              componentInputArtifact: since
          parameters:
            count_rows:
              componentInputParameter: count_rows
            dataset_uri:
              componentInputParameter: dataset_uri
            exclude:
              componentInputParameter: exclude
            follow_links:
              componentInputParameter: follow_links
            format:
              componentInputParameter: format
            include:
              componentInputParameter: include
            since_uri:
              componentInputParameter: since_uri
            splits:
              componentInputParameter: splits
            workers:
              componentInputParameter: workers
        taskInfo:
          name: record-manifest
  inputDefinitions:
    artifacts:
      dataset:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Give either dataset_uri or the artifact dataset.
        isOptional: true
      since:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Give either since_uri or the artifact since.
        isOptional: true
    parameters:
      count_rows:
        defaultValue: true
        description: Record splits and their rows. On by default.
        isOptional: true
        parameterType: BOOLEAN
      dataset_uri:
        defaultValue: ''
        description: A folder, a prefix or a single file. Give either dataset_uri
          or the artifact dataset.
        isOptional: true
        parameterType: STRING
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
        description: Record only the files that match one of these globs.
        isOptional: true
        parameterType: LIST
      since_uri:
        defaultValue: ''
        description: An earlier manifest. Files that still have the same size and
          version are not read again. Give either since_uri or the artifact since.
        isOptional: true
        parameterType: STRING
      splits:
        description: Assign files to splits by NAME=GLOB, such as test=holdout*. By
          default their names decide.
        isOptional: true
        parameterType: LIST
      workers:
        defaultValue: 0.0
        description: How many files to read at once. 0 means one for each core up
          to 8, or 16 from a store.
        isOptional: true
        parameterType: NUMBER_INTEGER
  outputDefinitions:
    artifacts:
      checksums:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: The same files as a list for sha256sum -c.
      manifest:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: The manifest, as JSON.
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
        description: The numbers of files, bytes and rows.
      report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
        description: What was recorded, as a page.
    parameters:
      digest:
        description: Identifies the recorded files. verify-dataset gives the same
          for the same content.
        parameterType: STRING
      files:
        description: How many files were recorded.
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
