# PIPELINE DEFINITION
# Name: promote-model
# Description: Audits a new model, compares it with the live one, and fails unless it can replace the live one.
#              Nothing is copied or deployed: put that step after this pipeline.
# Inputs:
#    allow_pickle: bool [Default: True]
#    allowed_operators: list [Default: []]
#    live: str
#    max_bytes: int [Default: 0.0]
#    max_opset: int [Default: 0.0]
#    model: str
#    runtime: str [Default: '']
#    token: str [Default: '']
# Outputs:
#    audit: system.HTML
#    changes: system.Artifact
#    compatible: bool
#    message: str
#    report: system.HTML
components:
  comp-audit-candidate:
    executorLabel: exec-audit-candidate
    inputDefinitions:
      parameters:
        allow_pickle:
          defaultValue: true
          description: Accept a PyTorch checkpoint whose pickle refers to code that
            tensors do not need. This is on by default.
          isOptional: true
          parameterType: BOOLEAN
        allowed_operators:
          description: The operators that a model may use, such as MatMul, com.microsoft.Attention
            or ai.onnx.ml.*. By default all are allowed.
          isOptional: true
          parameterType: LIST
        max_bytes:
          defaultValue: 0.0
          description: The largest size that a model may have, with external data
            and shards. 0 means no limit.
          isOptional: true
          parameterType: NUMBER_INTEGER
        max_opset:
          defaultValue: 0.0
          description: The highest opset of the standard operators that a model may
            use. 0 means no limit.
          isOptional: true
          parameterType: NUMBER_INTEGER
        model:
          description: 'A file, an index of shards, a folder or a prefix: a path,
            an http(s), gs, s3 or minio URL, or hf://OWNER/REPO[@REVISION][/PATH].'
          parameterType: STRING
        runtime:
          defaultValue: ''
          description: Refuse a model whose IR version, opsets or graph this release
            cannot load, such as onnxruntime==1.17. Kernels for each type are not
            checked.
          isOptional: true
          parameterType: STRING
        token:
          description: 'A bearer token for http(s) and hf://. A reference: env:NAME,
            file:PATH or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: Whether the model passed, was refused or was unreadable.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: The table as a page.
        table:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: The verdict and the model's row, as JSON.
      parameters:
        message:
          description: The verdict in one line, with the reasons or warnings.
          parameterType: STRING
        passed:
          description: Whether the model is complete, undamaged and within the limits.
          parameterType: BOOLEAN
  comp-compare-models:
    executorLabel: exec-compare-models
    inputDefinitions:
      artifacts:
        new:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either new_uri or the artifact new.
          isOptional: true
        old:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either old_uri or the artifact old.
          isOptional: true
      parameters:
        enforce:
          defaultValue: true
          description: Fail on a breaking change. Turn it off in a pipeline, and let
            gate fail instead.
          isOptional: true
          parameterType: BOOLEAN
        new_uri:
          defaultValue: ''
          description: The model that is to replace it, or its summary. Give either
            new_uri or the artifact new.
          isOptional: true
          parameterType: STRING
        old_uri:
          defaultValue: ''
          description: 'The model that clients use now: a file, a folder, a URL, or
            a summary from fetch-model-header. Give either old_uri or the artifact
            old.'
          isOptional: true
          parameterType: STRING
        token:
          description: 'A bearer token for http(s) and hf://. It is sent to both models''
            URLs. A reference: env:NAME, file:PATH or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      artifacts:
        changes:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Every difference, and whether it is breaking, as JSON.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: The numbers of changes and of breaking ones.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: The differences as a page.
      parameters:
        compatible:
          description: Whether no change is breaking.
          parameterType: BOOLEAN
        message:
          description: The verdict in one line, with the first breaking changes and
            warnings.
          parameterType: STRING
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
  comp-gate-2:
    executorLabel: exec-gate-2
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
deploymentSpec:
  executors:
    exec-audit-candidate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.audit_models:audit_candidate
        - --input_rules={"secrets":["token"]}
        - --protocol=kfp.dsl.executor_main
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
    exec-compare-models:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.compare_models:compare_models
        - --input_rules={"secrets":["token"]}
        - --protocol=kfp.dsl.executor_main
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
    exec-gate-2:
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
pipelineInfo:
  description: 'Audits a new model, compares it with the live one, and fails unless
    it can replace the live one.

    Nothing is copied or deployed: put that step after this pipeline.'
  name: promote-model
root:
  dag:
    outputs:
      artifacts:
        audit:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: audit-candidate
        changes:
          artifactSelectors:
          - outputArtifactKey: changes
            producerSubtask: compare-models
        report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: compare-models
      parameters:
        compatible:
          valueFromParameter:
            outputParameterKey: compatible
            producerSubtask: compare-models
        message:
          valueFromParameter:
            outputParameterKey: message
            producerSubtask: compare-models
    tasks:
      audit-candidate:
        cachingOptions: {}
        componentRef:
          name: comp-audit-candidate
        inputs:
          parameters:
            allow_pickle:
              componentInputParameter: allow_pickle
            allowed_operators:
              componentInputParameter: allowed_operators
            max_bytes:
              componentInputParameter: max_bytes
            max_opset:
              componentInputParameter: max_opset
            model:
              componentInputParameter: model
            runtime:
              componentInputParameter: runtime
            token:
              componentInputParameter: token
        retryPolicy:
          backoffDuration: 5s
          backoffFactor: 2.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 2
        taskInfo:
          name: audit-candidate
      compare-models:
        cachingOptions: {}
        componentRef:
          name: comp-compare-models
        dependentTasks:
        - gate
        inputs:
          parameters:
            enforce:
              runtimeValue:
                constant: false
            new_uri:
              componentInputParameter: model
            old_uri:
              componentInputParameter: live
            token:
              componentInputParameter: token
        taskInfo:
          name: compare-models
      gate:
        cachingOptions: {}
        componentRef:
          name: comp-gate
        dependentTasks:
        - audit-candidate
        inputs:
          parameters:
            message:
              taskOutputParameter:
                outputParameterKey: message
                producerTask: audit-candidate
            passed:
              taskOutputParameter:
                outputParameterKey: passed
                producerTask: audit-candidate
        taskInfo:
          name: gate
      gate-2:
        cachingOptions: {}
        componentRef:
          name: comp-gate-2
        dependentTasks:
        - compare-models
        inputs:
          parameters:
            message:
              taskOutputParameter:
                outputParameterKey: message
                producerTask: compare-models
            passed:
              taskOutputParameter:
                outputParameterKey: compatible
                producerTask: compare-models
        taskInfo:
          name: gate-2
  inputDefinitions:
    parameters:
      allow_pickle:
        defaultValue: true
        description: 'Accept a PyTorch checkpoint whose pickle refers to code that
          tensors do not need.

          This is on by default.'
        isOptional: true
        parameterType: BOOLEAN
      allowed_operators:
        defaultValue: []
        description: 'The operators that a model may use, such as MatMul, com.microsoft.Attention
          or

          ai.onnx.ml.*. By default all are allowed.'
        isOptional: true
        parameterType: LIST
      live:
        description: The model that clients use now, or the summary that fetch-model-header
          saved of it.
        parameterType: STRING
      max_bytes:
        defaultValue: 0.0
        description: The largest size that a model may have, with external data and
          shards. 0 means no limit.
        isOptional: true
        parameterType: NUMBER_INTEGER
      max_opset:
        defaultValue: 0.0
        description: The highest opset of the standard operators that a model may
          use. 0 means no limit.
        isOptional: true
        parameterType: NUMBER_INTEGER
      model:
        description: The path or URL of the new model.
        parameterType: STRING
      runtime:
        defaultValue: ''
        description: 'A release such as onnxruntime==1.17. A model is refused if that
          release cannot load its IR

          version, opsets or graph. Whether it has a kernel for each data type is
          not checked.'
        isOptional: true
        parameterType: STRING
      token:
        defaultValue: ''
        description: A reference to a bearer token, such as env:NAME. It is sent to
          both models' URLs.
        isOptional: true
        parameterType: STRING
  outputDefinitions:
    artifacts:
      audit:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
      changes:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
    parameters:
      compatible:
        parameterType: BOOLEAN
      message:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
