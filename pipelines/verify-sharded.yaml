# PIPELINE DEFINITION
# Name: verify-sharded
# Description: Verifies a dataset in several tasks, with the findings and the digest that one task would give.
# Inputs:
#    allow_damaged: bool [Default: False]
#    check_contents: bool [Default: False]
#    config: str [Default: '']
#    dataset: str
#    duplicate_files: bool [Default: False]
#    exclude: list [Default: []]
#    follow_links: str [Default: '']
#    format: str [Default: 'auto']
#    include: list [Default: []]
#    key_columns: list [Default: []]
#    leakage_columns: list [Default: []]
#    manifest: str [Default: '']
#    mode: str [Default: 'all_checks']
#    shards: int [Default: 8.0]
#    since: str [Default: '']
#    splits: list [Default: []]
# Outputs:
#    digest: str
#    findings: system.Artifact
#    message: str
#    num_bytes: int
#    passed: bool
#    report: system.HTML
components:
  comp-for-loop-1:
    dag:
      outputs:
        artifacts:
          pipelinechannel--verify-shard-partial:
            artifactSelectors:
            - outputArtifactKey: partial
              producerSubtask: verify-shard
      tasks:
        verify-shard:
          cachingOptions: {}
          componentRef:
            name: comp-verify-shard
          inputs:
            artifacts:
              plan:
                componentInputArtifact: pipelinechannel--plan-shards-plan
            parameters:
              dataset_uri:
                componentInputParameter: pipelinechannel--dataset
              shard:
                componentInputParameter: pipelinechannel--plan-shards-Output-loop-item
          retryPolicy:
            backoffDuration: 5s
            backoffFactor: 2.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 2
          taskInfo:
            name: verify-shard
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-shards-plan:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--dataset:
          parameterType: STRING
        pipelinechannel--plan-shards-Output:
          parameterType: LIST
        pipelinechannel--plan-shards-Output-loop-item:
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        pipelinechannel--verify-shard-partial:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isArtifactList: true
  comp-gate:
    executorLabel: exec-gate
    inputDefinitions:
      parameters:
        message:
          defaultValue: ''
          description: What the check found, printed as the cause.
          isOptional: true
          parameterType: STRING
        passed:
          description: The check's verdict.
          parameterType: BOOLEAN
  comp-merge-shards:
    executorLabel: exec-merge-shards
    inputDefinitions:
      artifacts:
        partials:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The result of every shard, each exactly once.
          isArtifactList: true
        plan:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The plan from plan-shards.
      parameters:
        enforce:
          defaultValue: true
          description: Fail when the dataset does not pass. Turn it off in a pipeline,
            and let gate fail instead.
          isOptional: true
          parameterType: BOOLEAN
        location:
          defaultValue: ''
          description: The dataset. If you give it, the findings also hold the values
            of offending rows.
          isOptional: true
          parameterType: STRING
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
  comp-plan-shards:
    executorLabel: exec-plan-shards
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
        shards:
          defaultValue: 8.0
          description: How many tasks to use, from 1 to 100. At most 96 are made,
            and at most one for each file.
          isOptional: true
          parameterType: NUMBER_INTEGER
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
    outputDefinitions:
      artifacts:
        plan:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The listing, the manifest and the options, for verify-shard
            and merge-shards.
      parameters:
        Output:
          description: The shards' numbers, for ParallelFor.
          parameterType: LIST
  comp-verify-shard:
    executorLabel: exec-verify-shard
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either dataset_uri or the artifact dataset.
          isOptional: true
        plan:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The plan from plan-shards.
      parameters:
        dataset_uri:
          defaultValue: ''
          description: The dataset that was planned. Give either dataset_uri or the
            artifact dataset.
          isOptional: true
          parameterType: STRING
        shard:
          description: One of the numbers that plan-shards returned.
          parameterType: NUMBER_INTEGER
        workers:
          defaultValue: 0.0
          description: How many files to read at once. 0 means one for each core up
            to 8, or 16 from a store.
          isOptional: true
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        partial:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The results for this shard's files, for merge-shards.
deploymentSpec:
  executors:
    exec-gate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.gate:gate
        - --input_rules={}
        - --protocol=kfp.dsl.executor_main
        - --reusable={}
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 0.25
          cpuRequest: 0.25
          memoryLimit: 0.256
          memoryRequest: 0.256
          resourceCpuLimit: '0.25'
          resourceCpuRequest: '0.25'
          resourceMemoryLimit: 256M
          resourceMemoryRequest: 256M
    exec-merge-shards:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.verify_shards:merge_shards
        - --input_rules={}
        - --protocol=kfp.dsl.executor_main
        - --reusable={}
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.0
          memoryRequest: 2.0
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2G
          resourceMemoryRequest: 2G
    exec-plan-shards:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.verify_shards:plan_shards
        - --input_rules={"choices":{"mode":["all_checks","basic_checks","no_checks"],"format":["auto","csv","tsv","json","text","parquet","arrow"],"algorithm":["auto","blake2b","blake2s","sha3_256","sha3_512"]}}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["dataset_uri","manifest_uri","since_uri"]}
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.0
          memoryRequest: 2.0
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2G
          resourceMemoryRequest: 2G
    exec-verify-shard:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.verify_shards:verify_shard
        - --input_rules={}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["dataset_uri"]}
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
  description: Verifies a dataset in several tasks, with the findings and the digest
    that one task would give.
  name: verify-sharded
root:
  dag:
    outputs:
      artifacts:
        findings:
          artifactSelectors:
          - outputArtifactKey: findings
            producerSubtask: merge-shards
        report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: merge-shards
      parameters:
        digest:
          valueFromParameter:
            outputParameterKey: digest
            producerSubtask: merge-shards
        message:
          valueFromParameter:
            outputParameterKey: message
            producerSubtask: merge-shards
        num_bytes:
          valueFromParameter:
            outputParameterKey: num_bytes
            producerSubtask: merge-shards
        passed:
          valueFromParameter:
            outputParameterKey: passed
            producerSubtask: merge-shards
    tasks:
      for-loop-1:
        componentRef:
          name: comp-for-loop-1
        dependentTasks:
        - plan-shards
        inputs:
          artifacts:
            pipelinechannel--plan-shards-plan:
              taskOutputArtifact:
                outputArtifactKey: plan
                producerTask: plan-shards
          parameters:
            pipelinechannel--dataset:
              componentInputParameter: dataset
            pipelinechannel--plan-shards-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: plan-shards
        parameterIterator:
          itemInput: pipelinechannel--plan-shards-Output-loop-item
          items:
            inputParameter: pipelinechannel--plan-shards-Output
        taskInfo:
          name: for-loop-1
      gate:
        cachingOptions: {}
        componentRef:
          name: comp-gate
        dependentTasks:
        - merge-shards
        inputs:
          parameters:
            message:
              taskOutputParameter:
                outputParameterKey: message
                producerTask: merge-shards
            passed:
              taskOutputParameter:
                outputParameterKey: passed
                producerTask: merge-shards
        taskInfo:
          name: gate
      merge-shards:
        cachingOptions: {}
        componentRef:
          name: comp-merge-shards
        dependentTasks:
        - for-loop-1
        - plan-shards
        inputs:
          artifacts:
            partials:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--verify-shard-partial
                producerTask: for-loop-1
            plan:
              taskOutputArtifact:
                outputArtifactKey: plan
                producerTask: plan-shards
          parameters:
            enforce:
              runtimeValue:
                constant: false
            location:
              componentInputParameter: dataset
        taskInfo:
          name: merge-shards
      plan-shards:
        cachingOptions: {}
        componentRef:
          name: comp-plan-shards
        inputs:
          parameters:
            allow_damaged:
              componentInputParameter: allow_damaged
            check_contents:
              componentInputParameter: check_contents
            config:
              componentInputParameter: config
            dataset_uri:
              componentInputParameter: dataset
            duplicate_files:
              componentInputParameter: duplicate_files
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
              componentInputParameter: manifest
            mode:
              componentInputParameter: mode
            shards:
              componentInputParameter: shards
            since_uri:
              componentInputParameter: since
            splits:
              componentInputParameter: splits
        retryPolicy:
          backoffDuration: 5s
          backoffFactor: 2.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 2
        taskInfo:
          name: plan-shards
  inputDefinitions:
    parameters:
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
      dataset:
        description: The folder, prefix or file to verify.
        parameterType: STRING
      duplicate_files:
        defaultValue: false
        description: Fail on identical files in two splits, and warn of copies in
          one. Needs no manifest.
        isOptional: true
        parameterType: BOOLEAN
      exclude:
        defaultValue: []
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
        description: The format of the data files. By default their extensions decide.
        isOptional: true
        parameterType: STRING
      include:
        defaultValue: []
        description: Check only the files that match one of these globs.
        isOptional: true
        parameterType: LIST
      key_columns:
        defaultValue: []
        description: Fail if two rows of one split have the same values in all of
          these columns.
        isOptional: true
        parameterType: LIST
      leakage_columns:
        defaultValue: []
        description: Fail if rows of different splits have the same values in all
          of these columns.
        isOptional: true
        parameterType: LIST
      manifest:
        defaultValue: ''
        description: The manifest, if it is not at the top of the dataset.
        isOptional: true
        parameterType: STRING
      mode:
        defaultValue: all_checks
        description: 'How much to check: all_checks, basic_checks or no_checks.'
        isOptional: true
        parameterType: STRING
      shards:
        defaultValue: 8.0
        description: 'How many tasks share the work, up to 100. At most 96 are started,
          because Vertex AI cannot

          merge the results of more.'
        isOptional: true
        parameterType: NUMBER_INTEGER
      since:
        defaultValue: ''
        description: An earlier findings file. Files that still have the same size
          and version are not hashed.
        isOptional: true
        parameterType: STRING
      splits:
        defaultValue: []
        description: Assign files to splits by NAME=GLOB, such as test=holdout*. By
          default their names decide.
        isOptional: true
        parameterType: LIST
  outputDefinitions:
    artifacts:
      findings:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
    parameters:
      digest:
        parameterType: STRING
      message:
        parameterType: STRING
      num_bytes:
        parameterType: NUMBER_INTEGER
      passed:
        parameterType: BOOLEAN
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
