# PIPELINE DEFINITION
# Name: audit-models
# Description: Reads the header of each model into one table, and fails if any is incomplete, damaged or past a limit.
#              A model that cannot be read gets a row in the table, and makes the pipeline fail.
# Inputs:
#    allow_pickle: bool [Default: True]
#    allowed_operators: list [Default: []]
#    max_bytes: int [Default: 0.0]
#    max_opset: int [Default: 0.0]
#    models: list
#    runtime: str [Default: '']
#    token: str [Default: '']
# Outputs:
#    message: str
#    passed: bool
#    report: system.HTML
#    table: system.Dataset
components:
  comp-audit-model:
    executorLabel: exec-audit-model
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
      parameters:
        row:
          description: The model's status, the reason for it and its main figures,
            in under 1 KiB.
          parameterType: STRUCT
  comp-for-loop-1:
    dag:
      outputs:
        parameters:
          pipelinechannel--audit-model-row:
            valueFromParameter:
              outputParameterKey: row
              producerSubtask: audit-model
      tasks:
        audit-model:
          cachingOptions: {}
          componentRef:
            name: comp-audit-model
          inputs:
            parameters:
              allow_pickle:
                componentInputParameter: pipelinechannel--allow_pickle
              allowed_operators:
                componentInputParameter: pipelinechannel--allowed_operators
              max_bytes:
                componentInputParameter: pipelinechannel--max_bytes
              max_opset:
                componentInputParameter: pipelinechannel--max_opset
              model:
                componentInputParameter: pipelinechannel--models-loop-item
              runtime:
                componentInputParameter: pipelinechannel--runtime
              token:
                componentInputParameter: pipelinechannel--token
          retryPolicy:
            backoffDuration: 5s
            backoffFactor: 2.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 2
          taskInfo:
            name: audit-model
    inputDefinitions:
      parameters:
        pipelinechannel--allow_pickle:
          parameterType: BOOLEAN
        pipelinechannel--allowed_operators:
          parameterType: LIST
        pipelinechannel--max_bytes:
          parameterType: NUMBER_INTEGER
        pipelinechannel--max_opset:
          parameterType: NUMBER_INTEGER
        pipelinechannel--models:
          parameterType: LIST
        pipelinechannel--models-loop-item:
          parameterType: STRING
        pipelinechannel--runtime:
          parameterType: STRING
        pipelinechannel--token:
          parameterType: STRING
    outputDefinitions:
      parameters:
        pipelinechannel--audit-model-row:
          parameterType: LIST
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
  comp-tabulate-models:
    executorLabel: exec-tabulate-models
    inputDefinitions:
      parameters:
        rows:
          description: The collected rows.
          parameterType: LIST
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: How many models passed, were refused and were unreadable.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: The table as a page.
        table:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: The verdict and every row, worst first, as JSON.
      parameters:
        message:
          description: The verdict in one line, with the first reasons or warnings.
          parameterType: STRING
        passed:
          description: Whether there were models, and all of them passed.
          parameterType: BOOLEAN
deploymentSpec:
  executors:
    exec-audit-model:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.audit_models:audit_model
        - --input_rules={"secrets":["token"]}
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
    exec-tabulate-models:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.audit_models:tabulate_models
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
  description: 'Reads the header of each model into one table, and fails if any is
    incomplete, damaged or past a limit.

    A model that cannot be read gets a row in the table, and makes the pipeline fail.'
  name: audit-models
root:
  dag:
    outputs:
      artifacts:
        report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: tabulate-models
        table:
          artifactSelectors:
          - outputArtifactKey: table
            producerSubtask: tabulate-models
      parameters:
        message:
          valueFromParameter:
            outputParameterKey: message
            producerSubtask: tabulate-models
        passed:
          valueFromParameter:
            outputParameterKey: passed
            producerSubtask: tabulate-models
    tasks:
      for-loop-1:
        componentRef:
          name: comp-for-loop-1
        inputs:
          parameters:
            pipelinechannel--allow_pickle:
              componentInputParameter: allow_pickle
            pipelinechannel--allowed_operators:
              componentInputParameter: allowed_operators
            pipelinechannel--max_bytes:
              componentInputParameter: max_bytes
            pipelinechannel--max_opset:
              componentInputParameter: max_opset
            pipelinechannel--models:
              componentInputParameter: models
            pipelinechannel--runtime:
              componentInputParameter: runtime
            pipelinechannel--token:
              componentInputParameter: token
        iteratorPolicy:
          parallelismLimit: 8
        parameterIterator:
          itemInput: pipelinechannel--models-loop-item
          items:
            inputParameter: pipelinechannel--models
        taskInfo:
          name: for-loop-1
      gate:
        cachingOptions: {}
        componentRef:
          name: comp-gate
        dependentTasks:
        - tabulate-models
        inputs:
          parameters:
            message:
              taskOutputParameter:
                outputParameterKey: message
                producerTask: tabulate-models
            passed:
              taskOutputParameter:
                outputParameterKey: passed
                producerTask: tabulate-models
        taskInfo:
          name: gate
      tabulate-models:
        cachingOptions: {}
        componentRef:
          name: comp-tabulate-models
        dependentTasks:
        - for-loop-1
        inputs:
          parameters:
            rows:
              taskOutputParameter:
                outputParameterKey: pipelinechannel--audit-model-row
                producerTask: for-loop-1
        retryPolicy:
          backoffDuration: 5s
          backoffFactor: 2.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 2
        taskInfo:
          name: tabulate-models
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
      models:
        description: The paths or URLs of the models. For more than about 100, use
          inventory-models.
        parameterType: LIST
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
          every model's URL.
        isOptional: true
        parameterType: STRING
  outputDefinitions:
    artifacts:
      report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
      table:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
    parameters:
      message:
        parameterType: STRING
      passed:
        parameterType: BOOLEAN
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
