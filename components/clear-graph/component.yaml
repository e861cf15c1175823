# PIPELINE DEFINITION
# Name: clear-graph
# Description: Removes a loaded graph from Redis. Keys that Headrace did not write are left alone.
# Inputs:
#    namespace: str [Default: '']
#    password: str
#    redis_url: str
# Outputs:
#    buckets: int
components:
  comp-clear-graph:
    executorLabel: exec-clear-graph
    inputDefinitions:
      parameters:
        namespace:
          defaultValue: ''
          description: The graph's namespace.
          isOptional: true
          parameterType: STRING
        password:
          description: 'The password of the Redis user. A reference: env:NAME, file:PATH
            or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
        redis_url:
          description: The server or any node of the cluster.
          parameterType: STRING
    outputDefinitions:
      parameters:
        buckets:
          description: How many buckets were removed; 0 if there was no graph.
          parameterType: NUMBER_INTEGER
deploymentSpec:
  executors:
    exec-clear-graph:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.clear_graph:clear_graph
        - --input_rules={"secrets":["password"]}
        - --protocol=kfp.dsl.executor_main
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 0.25
          cpuRequest: 0.25
          memoryLimit: 0.512
          memoryRequest: 0.512
          resourceCpuLimit: '0.25'
          resourceCpuRequest: '0.25'
          resourceMemoryLimit: 512M
          resourceMemoryRequest: 512M
pipelineInfo:
  name: clear-graph
root:
  dag:
    outputs:
      parameters:
        buckets:
          valueFromParameter:
            outputParameterKey: buckets
            producerSubtask: clear-graph
    tasks:
      clear-graph:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-clear-graph
        inputs:
          parameters:
            namespace:
              componentInputParameter: namespace
            password:
              componentInputParameter: password
            redis_url:
              componentInputParameter: redis_url
        taskInfo:
          name: clear-graph
  inputDefinitions:
    parameters:
      namespace:
        defaultValue: ''
        description: The graph's namespace.
        isOptional: true
        parameterType: STRING
      password:
        description: 'The password of the Redis user. A reference: env:NAME, file:PATH
          or gcp-secret:projects/P/secrets/S.'
        isOptional: true
        parameterType: STRING
      redis_url:
        description: The server or any node of the cluster.
        parameterType: STRING
  outputDefinitions:
    parameters:
      buckets:
        description: How many buckets were removed; 0 if there was no graph.
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
