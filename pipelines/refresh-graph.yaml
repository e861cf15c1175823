# PIPELINE DEFINITION
# Name: refresh-graph
# Description: Verifies a dataset, checks that a model fits its node features, and reloads or updates the graph.
#              Readers see the old graph until the new one is complete.
# Inputs:
#    allow_damaged: bool [Default: False]
#    dataset: str
#    edge_features: str [Default: '']
#    edges: str
#    keep_ids: bool [Default: False]
#    manifest: str [Default: '']
#    model: str [Default: '']
#    model_input: str [Default: '']
#    namespace: str [Default: '']
#    node_features: str [Default: '']
#    node_types: list [Default: []]
#    num_buckets: int [Default: 64.0]
#    password: str [Default: '']
#    redis_url: str
#    remap_ids: bool [Default: False]
#    token: str [Default: '']
#    undirected: bool [Default: False]
#    update: bool [Default: False]
# Outputs:
#    findings: system.Artifact
#    generation: str
#    id_map: system.Dataset
#    num_edges: int
#    num_nodes: int
#    receipt: system.Artifact
#    verification_report: system.HTML
components:
  comp-check-model-features:
    executorLabel: exec-check-model-features
    inputDefinitions:
      artifacts:
        edges:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either edges_uri or the artifact edges.
          isOptional: true
        model:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either model_uri or the artifact model.
          isOptional: true
        node_features:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either node_features_uri or the artifact node_features.
          isOptional: true
      parameters:
        edges_uri:
          defaultValue: ''
          description: The edges. If they are a schema document, its node features
            are compared. Give either edges_uri or the artifact edges.
          isOptional: true
          parameterType: STRING
        embedding:
          defaultValue: ''
          description: The value that load-graph-to-redis is given.
          isOptional: true
          parameterType: STRING
        feature:
          defaultValue: ''
          description: The feature to compare, where there are several and none has
            an input's name.
          isOptional: true
          parameterType: STRING
        id_column:
          defaultValue: ''
          description: The value that load-graph-to-redis is given.
          isOptional: true
          parameterType: STRING
        model_input:
          defaultValue: ''
          description: The input to compare, where several hold floats and none has
            a feature's name. Write INPUT=FEATURE to name its feature too.
          isOptional: true
          parameterType: STRING
        model_uri:
          defaultValue: ''
          description: The ONNX model that will read them. If unset, nothing is checked.
            Give either model_uri or the artifact model.
          isOptional: true
          parameterType: STRING
        namespace:
          defaultValue: ''
          description: The value that update-graph is given.
          isOptional: true
          parameterType: STRING
        node_features_uri:
          defaultValue: ''
          description: The node features that load-graph-to-redis is given. Give either
            node_features_uri or the artifact node_features.
          isOptional: true
          parameterType: STRING
        node_types:
          description: The value that update-graph is given.
          isOptional: true
          parameterType: LIST
        password:
          description: 'The value that update-graph is given. A reference: env:NAME,
            file:PATH or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
        redis_url:
          defaultValue: ''
          description: For an update, the server of the live graph. Its features are
            compared, with any new ones.
          isOptional: true
          parameterType: STRING
        remap_ids:
          defaultValue: false
          description: The value that load-graph-to-redis is given.
          isOptional: true
          parameterType: BOOLEAN
        token:
          description: 'A bearer token for a model at http(s) or hf://. A reference:
            env:NAME, file:PATH or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      parameters:
        checked:
          description: Whether a model was given.
          parameterType: BOOLEAN
        message:
          description: What was compared.
          parameterType: STRING
  comp-check-model-features-2:
    executorLabel: exec-check-model-features-2
    inputDefinitions:
      artifacts:
        edges:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either edges_uri or the artifact edges.
          isOptional: true
        model:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either model_uri or the artifact model.
          isOptional: true
        node_features:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either node_features_uri or the artifact node_features.
          isOptional: true
      parameters:
        edges_uri:
          defaultValue: ''
          description: The edges. If they are a schema document, its node features
            are compared. Give either edges_uri or the artifact edges.
          isOptional: true
          parameterType: STRING
        embedding:
          defaultValue: ''
          description: The value that load-graph-to-redis is given.
          isOptional: true
          parameterType: STRING
        feature:
          defaultValue: ''
          description: The feature to compare, where there are several and none has
            an input's name.
          isOptional: true
          parameterType: STRING
        id_column:
          defaultValue: ''
          description: The value that load-graph-to-redis is given.
          isOptional: true
          parameterType: STRING
        model_input:
          defaultValue: ''
          description: The input to compare, where several hold floats and none has
            a feature's name. Write INPUT=FEATURE to name its feature too.
          isOptional: true
          parameterType: STRING
        model_uri:
          defaultValue: ''
          description: The ONNX model that will read them. If unset, nothing is checked.
            Give either model_uri or the artifact model.
          isOptional: true
          parameterType: STRING
        namespace:
          defaultValue: ''
          description: The value that update-graph is given.
          isOptional: true
          parameterType: STRING
        node_features_uri:
          defaultValue: ''
          description: The node features that load-graph-to-redis is given. Give either
            node_features_uri or the artifact node_features.
          isOptional: true
          parameterType: STRING
        node_types:
          description: The value that update-graph is given.
          isOptional: true
          parameterType: LIST
        password:
          description: 'The value that update-graph is given. A reference: env:NAME,
            file:PATH or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
        redis_url:
          defaultValue: ''
          description: For an update, the server of the live graph. Its features are
            compared, with any new ones.
          isOptional: true
          parameterType: STRING
        remap_ids:
          defaultValue: false
          description: The value that load-graph-to-redis is given.
          isOptional: true
          parameterType: BOOLEAN
        token:
          description: 'A bearer token for a model at http(s) or hf://. A reference:
            env:NAME, file:PATH or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      parameters:
        checked:
          description: Whether a model was given.
          parameterType: BOOLEAN
        message:
          description: What was compared.
          parameterType: STRING
  comp-condition-2:
    dag:
      outputs:
        artifacts:
          pipelinechannel--update-graph-id_map:
            artifactSelectors:
            - outputArtifactKey: id_map
              producerSubtask: update-graph
          pipelinechannel--update-graph-receipt:
            artifactSelectors:
            - outputArtifactKey: receipt
              producerSubtask: update-graph
        parameters:
          pipelinechannel--update-graph-generation:
            valueFromParameter:
              outputParameterKey: generation
              producerSubtask: update-graph
          pipelinechannel--update-graph-num_edges:
            valueFromParameter:
              outputParameterKey: num_edges
              producerSubtask: update-graph
          pipelinechannel--update-graph-num_nodes:
            valueFromParameter:
              outputParameterKey: num_nodes
              producerSubtask: update-graph
      tasks:
        check-model-features:
          cachingOptions: {}
          componentRef:
            name: comp-check-model-features
          dependentTasks:
          - locate-file-3
          inputs:
            parameters:
              edges_uri:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: locate-file-3
              model_input:
                componentInputParameter: pipelinechannel--model_input
              model_uri:
                componentInputParameter: pipelinechannel--model
              namespace:
                componentInputParameter: pipelinechannel--namespace
              node_features_uri:
                componentInputParameter: pipelinechannel--locate-file-Output
              node_types:
                componentInputParameter: pipelinechannel--node_types
              password:
                componentInputParameter: pipelinechannel--password
              redis_url:
                componentInputParameter: pipelinechannel--redis_url
              token:
                componentInputParameter: pipelinechannel--token
          taskInfo:
            name: check-model-features
        locate-file-3:
          cachingOptions: {}
          componentRef:
            name: comp-locate-file-3
          inputs:
            artifacts:
              findings:
                componentInputArtifact: pipelinechannel--verify-dataset-findings
            parameters:
              dataset_uri:
                componentInputParameter: pipelinechannel--dataset
              optional:
                runtimeValue:
                  constant: true
              path:
                componentInputParameter: pipelinechannel--edges
              pin:
                runtimeValue:
                  constant: true
              read_as:
                runtimeValue:
                  constant:
                  - graph
          taskInfo:
            name: locate edges
        update-graph:
          cachingOptions: {}
          componentRef:
            name: comp-update-graph
          dependentTasks:
          - check-model-features
          - locate-file-3
          inputs:
            parameters:
              edge_features_uri:
                componentInputParameter: pipelinechannel--locate-file-2-Output
              edges_uri:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: locate-file-3
              namespace:
                componentInputParameter: pipelinechannel--namespace
              node_features_uri:
                componentInputParameter: pipelinechannel--locate-file-Output
              node_types:
                componentInputParameter: pipelinechannel--node_types
              password:
                componentInputParameter: pipelinechannel--password
              redis_url:
                componentInputParameter: pipelinechannel--redis_url
          retryPolicy:
            backoffDuration: 5s
            backoffFactor: 2.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 2
          taskInfo:
            name: update-graph
    inputDefinitions:
      artifacts:
        pipelinechannel--verify-dataset-findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--dataset:
          parameterType: STRING
        pipelinechannel--edges:
          parameterType: STRING
        pipelinechannel--locate-file-2-Output:
          parameterType: STRING
        pipelinechannel--locate-file-Output:
          parameterType: STRING
        pipelinechannel--model:
          parameterType: STRING
        pipelinechannel--model_input:
          parameterType: STRING
        pipelinechannel--namespace:
          parameterType: STRING
        pipelinechannel--node_types:
          parameterType: LIST
        pipelinechannel--password:
          parameterType: STRING
        pipelinechannel--redis_url:
          parameterType: STRING
        pipelinechannel--token:
          parameterType: STRING
        pipelinechannel--update:
          parameterType: BOOLEAN
    outputDefinitions:
      artifacts:
        pipelinechannel--update-graph-id_map:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--update-graph-receipt:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--update-graph-generation:
          parameterType: STRING
        pipelinechannel--update-graph-num_edges:
          parameterType: NUMBER_INTEGER
        pipelinechannel--update-graph-num_nodes:
          parameterType: NUMBER_INTEGER
  comp-condition-3:
    dag:
      outputs:
        artifacts:
          pipelinechannel--load-graph-to-redis-id_map:
            artifactSelectors:
            - outputArtifactKey: id_map
              producerSubtask: load-graph-to-redis
          pipelinechannel--load-graph-to-redis-receipt:
            artifactSelectors:
            - outputArtifactKey: receipt
              producerSubtask: load-graph-to-redis
        parameters:
          pipelinechannel--load-graph-to-redis-generation:
            valueFromParameter:
              outputParameterKey: generation
              producerSubtask: load-graph-to-redis
          pipelinechannel--load-graph-to-redis-num_edges:
            valueFromParameter:
              outputParameterKey: num_edges
              producerSubtask: load-graph-to-redis
          pipelinechannel--load-graph-to-redis-num_nodes:
            valueFromParameter:
              outputParameterKey: num_nodes
              producerSubtask: load-graph-to-redis
      tasks:
        check-model-features-2:
          cachingOptions: {}
          componentRef:
            name: comp-check-model-features-2
          dependentTasks:
          - locate-file-4
          inputs:
            parameters:
              edges_uri:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: locate-file-4
              model_input:
                componentInputParameter: pipelinechannel--model_input
              model_uri:
                componentInputParameter: pipelinechannel--model
              node_features_uri:
                componentInputParameter: pipelinechannel--locate-file-Output
              remap_ids:
                componentInputParameter: pipelinechannel--remap_ids
              token:
                componentInputParameter: pipelinechannel--token
          taskInfo:
            name: check-model-features-2
        load-graph-to-redis:
          cachingOptions: {}
          componentRef:
            name: comp-load-graph-to-redis
          dependentTasks:
          - check-model-features-2
          - locate-file-4
          inputs:
            parameters:
              edge_features_uri:
                componentInputParameter: pipelinechannel--locate-file-2-Output
              edges_uri:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: locate-file-4
              keep_ids:
                componentInputParameter: pipelinechannel--keep_ids
              namespace:
                componentInputParameter: pipelinechannel--namespace
              node_features_uri:
                componentInputParameter: pipelinechannel--locate-file-Output
              node_types:
                componentInputParameter: pipelinechannel--node_types
              num_buckets:
                componentInputParameter: pipelinechannel--num_buckets
              password:
                componentInputParameter: pipelinechannel--password
              redis_url:
                componentInputParameter: pipelinechannel--redis_url
              remap_ids:
                componentInputParameter: pipelinechannel--remap_ids
              undirected:
                componentInputParameter: pipelinechannel--undirected
          retryPolicy:
            backoffDuration: 5s
            backoffFactor: 2.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 2
          taskInfo:
            name: load-graph-to-redis
        locate-file-4:
          cachingOptions: {}
          componentRef:
            name: comp-locate-file-4
          inputs:
            artifacts:
              findings:
                componentInputArtifact: pipelinechannel--verify-dataset-findings
            parameters:
              dataset_uri:
                componentInputParameter: pipelinechannel--dataset
              optional:
                runtimeValue:
                  constant: false
              path:
                componentInputParameter: pipelinechannel--edges
              pin:
                runtimeValue:
                  constant: true
              read_as:
                runtimeValue:
                  constant:
                  - graph
          taskInfo:
            name: locate edges
    inputDefinitions:
      artifacts:
        pipelinechannel--verify-dataset-findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--dataset:
          parameterType: STRING
        pipelinechannel--edges:
          parameterType: STRING
        pipelinechannel--keep_ids:
          parameterType: BOOLEAN
        pipelinechannel--locate-file-2-Output:
          parameterType: STRING
        pipelinechannel--locate-file-Output:
          parameterType: STRING
        pipelinechannel--model:
          parameterType: STRING
        pipelinechannel--model_input:
          parameterType: STRING
        pipelinechannel--namespace:
          parameterType: STRING
        pipelinechannel--node_types:
          parameterType: LIST
        pipelinechannel--num_buckets:
          parameterType: NUMBER_INTEGER
        pipelinechannel--password:
          parameterType: STRING
        pipelinechannel--redis_url:
          parameterType: STRING
        pipelinechannel--remap_ids:
          parameterType: BOOLEAN
        pipelinechannel--token:
          parameterType: STRING
        pipelinechannel--undirected:
          parameterType: BOOLEAN
        pipelinechannel--update:
          parameterType: BOOLEAN
    outputDefinitions:
      artifacts:
        pipelinechannel--load-graph-to-redis-id_map:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--load-graph-to-redis-receipt:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--load-graph-to-redis-generation:
          parameterType: STRING
        pipelinechannel--load-graph-to-redis-num_edges:
          parameterType: NUMBER_INTEGER
        pipelinechannel--load-graph-to-redis-num_nodes:
          parameterType: NUMBER_INTEGER
  comp-condition-branches-1:
    dag:
      outputs:
        artifacts:
          pipelinechannel--condition-branches-1-oneof-4:
            artifactSelectors:
            - outputArtifactKey: pipelinechannel--update-graph-receipt
              producerSubtask: condition-2
            - outputArtifactKey: pipelinechannel--load-graph-to-redis-receipt
              producerSubtask: condition-3
          pipelinechannel--condition-branches-1-oneof-5:
            artifactSelectors:
            - outputArtifactKey: pipelinechannel--update-graph-id_map
              producerSubtask: condition-2
            - outputArtifactKey: pipelinechannel--load-graph-to-redis-id_map
              producerSubtask: condition-3
        parameters:
          pipelinechannel--condition-branches-1-oneof-1:
            valueFromOneof:
              parameterSelectors:
              - outputParameterKey: pipelinechannel--update-graph-num_nodes
                producerSubtask: condition-2
              - outputParameterKey: pipelinechannel--load-graph-to-redis-num_nodes
                producerSubtask: condition-3
          pipelinechannel--condition-branches-1-oneof-2:
            valueFromOneof:
              parameterSelectors:
              - outputParameterKey: pipelinechannel--update-graph-num_edges
                producerSubtask: condition-2
              - outputParameterKey: pipelinechannel--load-graph-to-redis-num_edges
                producerSubtask: condition-3
          pipelinechannel--condition-branches-1-oneof-3:
            valueFromOneof:
              parameterSelectors:
              - outputParameterKey: pipelinechannel--update-graph-generation
                producerSubtask: condition-2
              - outputParameterKey: pipelinechannel--load-graph-to-redis-generation
                producerSubtask: condition-3
      tasks:
        condition-2:
          componentRef:
            name: comp-condition-2
          inputs:
            artifacts:
              pipelinechannel--verify-dataset-findings:
                componentInputArtifact: pipelinechannel--verify-dataset-findings
            parameters:
              pipelinechannel--dataset:
                componentInputParameter: pipelinechannel--dataset
              pipelinechannel--edges:
                componentInputParameter: pipelinechannel--edges
              pipelinechannel--locate-file-2-Output:
                componentInputParameter: pipelinechannel--locate-file-2-Output
              pipelinechannel--locate-file-Output:
                componentInputParameter: pipelinechannel--locate-file-Output
              pipelinechannel--model:
                componentInputParameter: pipelinechannel--model
              pipelinechannel--model_input:
                componentInputParameter: pipelinechannel--model_input
              pipelinechannel--namespace:
                componentInputParameter: pipelinechannel--namespace
              pipelinechannel--node_types:
                componentInputParameter: pipelinechannel--node_types
              pipelinechannel--password:
                componentInputParameter: pipelinechannel--password
              pipelinechannel--redis_url:
                componentInputParameter: pipelinechannel--redis_url
              pipelinechannel--token:
                componentInputParameter: pipelinechannel--token
              pipelinechannel--update:
                componentInputParameter: pipelinechannel--update
          taskInfo:
            name: update
          triggerPolicy:
            condition: inputs.parameter_values['pipelinechannel--update'] == true
        condition-3:
          componentRef:
            name: comp-condition-3
          inputs:
            artifacts:
              pipelinechannel--verify-dataset-findings:
                componentInputArtifact: pipelinechannel--verify-dataset-findings
            parameters:
              pipelinechannel--dataset:
                componentInputParameter: pipelinechannel--dataset
              pipelinechannel--edges:
                componentInputParameter: pipelinechannel--edges
              pipelinechannel--keep_ids:
                componentInputParameter: pipelinechannel--keep_ids
              pipelinechannel--locate-file-2-Output:
                componentInputParameter: pipelinechannel--locate-file-2-Output
              pipelinechannel--locate-file-Output:
                componentInputParameter: pipelinechannel--locate-file-Output
              pipelinechannel--model:
                componentInputParameter: pipelinechannel--model
              pipelinechannel--model_input:
                componentInputParameter: pipelinechannel--model_input
              pipelinechannel--namespace:
                componentInputParameter: pipelinechannel--namespace
              pipelinechannel--node_types:
                componentInputParameter: pipelinechannel--node_types
              pipelinechannel--num_buckets:
                componentInputParameter: pipelinechannel--num_buckets
              pipelinechannel--password:
                componentInputParameter: pipelinechannel--password
              pipelinechannel--redis_url:
                componentInputParameter: pipelinechannel--redis_url
              pipelinechannel--remap_ids:
                componentInputParameter: pipelinechannel--remap_ids
              pipelinechannel--token:
                componentInputParameter: pipelinechannel--token
              pipelinechannel--undirected:
                componentInputParameter: pipelinechannel--undirected
              pipelinechannel--update:
                componentInputParameter: pipelinechannel--update
          taskInfo:
            name: reload
          triggerPolicy:
            condition: '!(inputs.parameter_values[''pipelinechannel--update''] ==
              true)'
    inputDefinitions:
      artifacts:
        pipelinechannel--verify-dataset-findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--dataset:
          parameterType: STRING
        pipelinechannel--edges:
          parameterType: STRING
        pipelinechannel--keep_ids:
          parameterType: BOOLEAN
        pipelinechannel--locate-file-2-Output:
          parameterType: STRING
        pipelinechannel--locate-file-Output:
          parameterType: STRING
        pipelinechannel--model:
          parameterType: STRING
        pipelinechannel--model_input:
          parameterType: STRING
        pipelinechannel--namespace:
          parameterType: STRING
        pipelinechannel--node_types:
          parameterType: LIST
        pipelinechannel--num_buckets:
          parameterType: NUMBER_INTEGER
        pipelinechannel--password:
          parameterType: STRING
        pipelinechannel--redis_url:
          parameterType: STRING
        pipelinechannel--remap_ids:
          parameterType: BOOLEAN
        pipelinechannel--token:
          parameterType: STRING
        pipelinechannel--undirected:
          parameterType: BOOLEAN
        pipelinechannel--update:
          parameterType: BOOLEAN
    outputDefinitions:
      artifacts:
        pipelinechannel--condition-branches-1-oneof-4:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--condition-branches-1-oneof-5:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--condition-branches-1-oneof-1:
          parameterType: NUMBER_INTEGER
        pipelinechannel--condition-branches-1-oneof-2:
          parameterType: NUMBER_INTEGER
        pipelinechannel--condition-branches-1-oneof-3:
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
  comp-load-graph-to-redis:
    executorLabel: exec-load-graph-to-redis
    inputDefinitions:
      artifacts:
        edge_features:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either edge_features_uri or the artifact edge_features.
          isOptional: true
        edges:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either edges_uri or the artifact edges.
          isOptional: true
        node_features:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either node_features_uri or the artifact node_features.
          isOptional: true
      parameters:
        columns:
          description: The role of each column, as in dst,src,id (_ skips one); or
            by header, src=NAME,dst=NAME.
          isOptional: true
          parameterType: LIST
        delimiter:
          defaultValue: ''
          description: 'What separates the columns of a text edge list: tab, space,
            a character or ::. By default this is detected.'
          isOptional: true
          parameterType: STRING
        dry_run:
          defaultValue: false
          description: Validate the input, estimate server memory and check the servers,
            but write nothing.
          isOptional: true
          parameterType: BOOLEAN
        edge_features_uri:
          defaultValue: ''
          description: An npz, npy or table with a row for each row of edges. Give
            either edge_features_uri or the artifact edge_features.
          isOptional: true
          parameterType: STRING
        edges_uri:
          defaultValue: ''
          description: Delimited text, Parquet, npy, npz, Matrix Market, an h5ad's
            neighbour graph, a folder of shards, or a schema document (YAML) that
            describes a graph with types, times or weights. Give either edges_uri
            or the artifact edges.
          isOptional: true
          parameterType: STRING
        embedding:
          defaultValue: ''
          description: 'The element of an h5ad to use as node features: a key of obsm,
            or X. By default X_pca.'
          isOptional: true
          parameterType: STRING
        header:
          description: Whether the first row of a text edge list names its columns.
            By default this is detected.
          isOptional: true
          parameterType: BOOLEAN
        id_column:
          defaultValue: ''
          description: The id column of node_features, by name or counted from 1.
            With none, rows are matched by position. By default this is detected.
          isOptional: true
          parameterType: STRING
        indexes:
          description: Which of in, out and edges to store. By default all three.
          isOptional: true
          parameterType: LIST
        keep_ids:
          defaultValue: false
          description: Keep the number that each node has in the live graph. New nodes
            are numbered after them.
          isOptional: true
          parameterType: BOOLEAN
        namespace:
          defaultValue: ''
          description: A prefix for all keys, so that graphs can share a server. PGL's
            reader cannot use one.
          isOptional: true
          parameterType: STRING
        neighbours:
          defaultValue: ''
          description: 'The graph of an h5ad to use as edges: a key of obsp. By default
            connectivities.'
          isOptional: true
          parameterType: STRING
        node_features_uri:
          defaultValue: ''
          description: An npz with a feature under each key, an npy, a table with
            an id column, or an h5ad. Give either node_features_uri or the artifact
            node_features.
          isOptional: true
          parameterType: STRING
        node_types:
          description: The types of the sources and the targets, as in user,movie,
            which keeps their ids apart.
          isOptional: true
          parameterType: LIST
        num_buckets:
          defaultValue: 64.0
          description: How many hashes hold the graph. PGL's reader must be given
            the same number.
          isOptional: true
          parameterType: NUMBER_INTEGER
        num_nodes:
          defaultValue: 0.0
          description: The number of nodes. By default it is the number of feature
            rows, or the highest id plus 1.
          isOptional: true
          parameterType: NUMBER_INTEGER
        password:
          description: 'The password of the Redis user. A reference: env:NAME, file:PATH
            or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
        redis_url:
          description: 'The server or any node of the cluster: redis://HOST:PORT,
            or rediss:// for TLS.'
          parameterType: STRING
        remap_ids:
          defaultValue: false
          description: Number text or sparse ids from 0, write id_map, and match node
            features by id.
          isOptional: true
          parameterType: BOOLEAN
        take_over:
          defaultValue: false
          description: Replace existing keys that this graph needs, even if Headrace
            did not write them.
          isOptional: true
          parameterType: BOOLEAN
        undirected:
          defaultValue: false
          description: Store row i as the edges 2i and 2i+1, one in each direction.
          isOptional: true
          parameterType: BOOLEAN
    outputDefinitions:
      artifacts:
        id_map:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: A CSV of node_id,original_id, and type on a typed graph. It
            is empty unless ids are remapped.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: Nodes, edges and the estimated server memory.
        receipt:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: What was loaded, with each bucket's count and checksum, as
            JSON for check-graph.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: The degree distribution, the balance over masters, and how
            the input was read.
      parameters:
        generation:
          description: A digest of the graph, which every bucket carries.
          parameterType: STRING
        num_edges:
          description: The number of directed edges; twice the rows with undirected.
          parameterType: NUMBER_INTEGER
        num_nodes:
          description: The number of nodes.
          parameterType: NUMBER_INTEGER
  comp-locate-file:
    executorLabel: exec-locate-file
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either dataset_uri or the artifact dataset.
          isOptional: true
        findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The findings of verify-dataset or merge-shards.
      parameters:
        dataset_uri:
          defaultValue: ''
          description: The dataset that was verified. Give either dataset_uri or the
            artifact dataset.
          isOptional: true
          parameterType: STRING
        optional:
          defaultValue: false
          description: Return empty text for an empty path.
          isOptional: true
          parameterType: BOOLEAN
        path:
          description: A file or a folder inside it, or . for all of it. A single
            file is returned itself.
          parameterType: STRING
        pin:
          defaultValue: false
          description: Add the present version to the location, so that a Headrace
            component that takes it as a Source fails if the file changes before or
            while it reads. Other readers cannot open such a location.
          isOptional: true
          parameterType: BOOLEAN
        read_as:
          description: 'What later steps read the file as: graph, cells or both. The
            files that it then leads to, a schema''s tables or a 10x matrix''s barcodes
            and features, are checked and pinned with it.'
          isOptional: true
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          description: The location, to pass to a later step.
          parameterType: STRING
  comp-locate-file-2:
    executorLabel: exec-locate-file-2
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either dataset_uri or the artifact dataset.
          isOptional: true
        findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The findings of verify-dataset or merge-shards.
      parameters:
        dataset_uri:
          defaultValue: ''
          description: The dataset that was verified. Give either dataset_uri or the
            artifact dataset.
          isOptional: true
          parameterType: STRING
        optional:
          defaultValue: false
          description: Return empty text for an empty path.
          isOptional: true
          parameterType: BOOLEAN
        path:
          description: A file or a folder inside it, or . for all of it. A single
            file is returned itself.
          parameterType: STRING
        pin:
          defaultValue: false
          description: Add the present version to the location, so that a Headrace
            component that takes it as a Source fails if the file changes before or
            while it reads. Other readers cannot open such a location.
          isOptional: true
          parameterType: BOOLEAN
        read_as:
          description: 'What later steps read the file as: graph, cells or both. The
            files that it then leads to, a schema''s tables or a 10x matrix''s barcodes
            and features, are checked and pinned with it.'
          isOptional: true
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          description: The location, to pass to a later step.
          parameterType: STRING
  comp-locate-file-3:
    executorLabel: exec-locate-file-3
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either dataset_uri or the artifact dataset.
          isOptional: true
        findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The findings of verify-dataset or merge-shards.
      parameters:
        dataset_uri:
          defaultValue: ''
          description: The dataset that was verified. Give either dataset_uri or the
            artifact dataset.
          isOptional: true
          parameterType: STRING
        optional:
          defaultValue: false
          description: Return empty text for an empty path.
          isOptional: true
          parameterType: BOOLEAN
        path:
          description: A file or a folder inside it, or . for all of it. A single
            file is returned itself.
          parameterType: STRING
        pin:
          defaultValue: false
          description: Add the present version to the location, so that a Headrace
            component that takes it as a Source fails if the file changes before or
            while it reads. Other readers cannot open such a location.
          isOptional: true
          parameterType: BOOLEAN
        read_as:
          description: 'What later steps read the file as: graph, cells or both. The
            files that it then leads to, a schema''s tables or a 10x matrix''s barcodes
            and features, are checked and pinned with it.'
          isOptional: true
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          description: The location, to pass to a later step.
          parameterType: STRING
  comp-locate-file-4:
    executorLabel: exec-locate-file-4
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either dataset_uri or the artifact dataset.
          isOptional: true
        findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The findings of verify-dataset or merge-shards.
      parameters:
        dataset_uri:
          defaultValue: ''
          description: The dataset that was verified. Give either dataset_uri or the
            artifact dataset.
          isOptional: true
          parameterType: STRING
        optional:
          defaultValue: false
          description: Return empty text for an empty path.
          isOptional: true
          parameterType: BOOLEAN
        path:
          description: A file or a folder inside it, or . for all of it. A single
            file is returned itself.
          parameterType: STRING
        pin:
          defaultValue: false
          description: Add the present version to the location, so that a Headrace
            component that takes it as a Source fails if the file changes before or
            while it reads. Other readers cannot open such a location.
          isOptional: true
          parameterType: BOOLEAN
        read_as:
          description: 'What later steps read the file as: graph, cells or both. The
            files that it then leads to, a schema''s tables or a 10x matrix''s barcodes
            and features, are checked and pinned with it.'
          isOptional: true
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          description: The location, to pass to a later step.
          parameterType: STRING
  comp-update-graph:
    executorLabel: exec-update-graph
    inputDefinitions:
      artifacts:
        edge_features:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either edge_features_uri or the artifact edge_features.
          isOptional: true
        edges:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either edges_uri or the artifact edges.
          isOptional: true
        node_features:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either node_features_uri or the artifact node_features.
          isOptional: true
      parameters:
        columns:
          description: The role of each column, as in dst,src (_ skips one); or by
            header, src=NAME,dst=NAME.
          isOptional: true
          parameterType: LIST
        delimiter:
          defaultValue: ''
          description: What separates the columns of a text edge list. By default
            this is detected.
          isOptional: true
          parameterType: STRING
        dry_run:
          defaultValue: false
          description: Check the update against the live graph and report what would
            change, but write nothing.
          isOptional: true
          parameterType: BOOLEAN
        edge_features_uri:
          defaultValue: ''
          description: An npz, npy or table with a row for each row of edges, if the
            graph has edge features. Give either edge_features_uri or the artifact
            edge_features.
          isOptional: true
          parameterType: STRING
        edges_uri:
          defaultValue: ''
          description: A table of the edges to add, or a schema document (YAML) that
            lists new edges and changed rows. Give either edges_uri or the artifact
            edges.
          isOptional: true
          parameterType: STRING
        embedding:
          defaultValue: ''
          description: 'The element of an h5ad to use as node features: a key of obsm,
            or X. By default X_pca.'
          isOptional: true
          parameterType: STRING
        header:
          description: Whether the first row of a text edge list names its columns.
            By default this is detected.
          isOptional: true
          parameterType: BOOLEAN
        id_column:
          defaultValue: ''
          description: The id column of node_features, by name or counted from 1.
            By default this is detected.
          isOptional: true
          parameterType: STRING
        namespace:
          defaultValue: ''
          description: The namespace that the graph was loaded into.
          isOptional: true
          parameterType: STRING
        node_features_uri:
          defaultValue: ''
          description: A table or npz with the ids of some nodes and their rows. A
            new name adds a feature. Give either node_features_uri or the artifact
            node_features.
          isOptional: true
          parameterType: STRING
        node_types:
          description: On a typed graph, the relation of a table of edges, as in user,rates,movie,
            or the node type that node_features is for.
          isOptional: true
          parameterType: LIST
        num_nodes:
          defaultValue: 0.0
          description: The number of nodes afterwards, if ids are not remapped. By
            default it grows to fit the highest id.
          isOptional: true
          parameterType: NUMBER_INTEGER
        password:
          description: 'The password of the Redis user. A reference: env:NAME, file:PATH
            or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
        redis_url:
          description: 'The server or any node of the cluster: redis://HOST:PORT,
            or rediss:// for TLS.'
          parameterType: STRING
    outputDefinitions:
      artifacts:
        id_map:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: A CSV of node_id,original_id for the nodes that this update
            names by an original id.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: The numbers of new nodes, new edges and changed rows.
        receipt:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The graph after the update, as JSON for check-graph.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: What changed, and how the input was read.
      parameters:
        generation:
          description: The graph's new generation, which every bucket carries.
          parameterType: STRING
        num_edges:
          description: The number of directed edges afterwards.
          parameterType: NUMBER_INTEGER
        num_nodes:
          description: The number of nodes afterwards.
          parameterType: NUMBER_INTEGER
        skipped:
          description: Whether nothing was sent, because this update repeats the last
            one or changes nothing.
          parameterType: BOOLEAN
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
    exec-check-model-features:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.check_model_features:check_model_features
        - --input_rules={"secrets":["token","password"]}
        - --protocol=kfp.dsl.executor_main
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 4.0
          memoryRequest: 4.0
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 4G
          resourceMemoryRequest: 4G
    exec-check-model-features-2:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.check_model_features:check_model_features
        - --input_rules={"secrets":["token","password"]}
        - --protocol=kfp.dsl.executor_main
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 4.0
          memoryRequest: 4.0
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 4G
          resourceMemoryRequest: 4G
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
    exec-load-graph-to-redis:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.load_graph_to_redis:load_graph_to_redis
        - --input_rules={"secrets":["password"]}
        - --protocol=kfp.dsl.executor_main
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 2.0
          cpuRequest: 2.0
          memoryLimit: 4.0
          memoryRequest: 4.0
          resourceCpuLimit: '2'
          resourceCpuRequest: '2'
          resourceMemoryLimit: 4G
          resourceMemoryRequest: 4G
    exec-locate-file:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.locate_file:locate_file
        - --input_rules={}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["dataset_uri"]}
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 0.5
          cpuRequest: 0.5
          memoryLimit: 1.0
          memoryRequest: 1.0
          resourceCpuLimit: '0.5'
          resourceCpuRequest: '0.5'
          resourceMemoryLimit: 1G
          resourceMemoryRequest: 1G
    exec-locate-file-2:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.locate_file:locate_file
        - --input_rules={}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["dataset_uri"]}
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 0.5
          cpuRequest: 0.5
          memoryLimit: 1.0
          memoryRequest: 1.0
          resourceCpuLimit: '0.5'
          resourceCpuRequest: '0.5'
          resourceMemoryLimit: 1G
          resourceMemoryRequest: 1G
    exec-locate-file-3:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.locate_file:locate_file
        - --input_rules={}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["dataset_uri"]}
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 0.5
          cpuRequest: 0.5
          memoryLimit: 1.0
          memoryRequest: 1.0
          resourceCpuLimit: '0.5'
          resourceCpuRequest: '0.5'
          resourceMemoryLimit: 1G
          resourceMemoryRequest: 1G
    exec-locate-file-4:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.locate_file:locate_file
        - --input_rules={}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["dataset_uri"]}
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 0.5
          cpuRequest: 0.5
          memoryLimit: 1.0
          memoryRequest: 1.0
          resourceCpuLimit: '0.5'
          resourceCpuRequest: '0.5'
          resourceMemoryLimit: 1G
          resourceMemoryRequest: 1G
    exec-update-graph:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.update_graph:update_graph
        - --input_rules={"secrets":["password"]}
        - --protocol=kfp.dsl.executor_main
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 2.0
          cpuRequest: 2.0
          memoryLimit: 4.0
          memoryRequest: 4.0
          resourceCpuLimit: '2'
          resourceCpuRequest: '2'
          resourceMemoryLimit: 4G
          resourceMemoryRequest: 4G
    exec-verify-dataset:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.verify_dataset:verify_dataset
        - --input_rules={"choices":{"mode":["all_checks","basic_checks","no_checks"],"format":["auto","csv","tsv","json","text","parquet","arrow"],"algorithm":["auto","blake2b","blake2s","sha3_256","sha3_512"]}}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["dataset_uri","manifest_uri","since_uri"]}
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
  description: 'Verifies a dataset, checks that a model fits its node features, and
    reloads or updates the graph.

    Readers see the old graph until the new one is complete.'
  name: refresh-graph
root:
  dag:
    outputs:
      artifacts:
        findings:
          artifactSelectors:
          - outputArtifactKey: findings
            producerSubtask: verify-dataset
        id_map:
          artifactSelectors:
          - outputArtifactKey: pipelinechannel--condition-branches-1-oneof-5
            producerSubtask: condition-branches-1
        receipt:
          artifactSelectors:
          - outputArtifactKey: pipelinechannel--condition-branches-1-oneof-4
            producerSubtask: condition-branches-1
        verification_report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: verify-dataset
      parameters:
        generation:
          valueFromParameter:
            outputParameterKey: pipelinechannel--condition-branches-1-oneof-3
            producerSubtask: condition-branches-1
        num_edges:
          valueFromParameter:
            outputParameterKey: pipelinechannel--condition-branches-1-oneof-2
            producerSubtask: condition-branches-1
        num_nodes:
          valueFromParameter:
            outputParameterKey: pipelinechannel--condition-branches-1-oneof-1
            producerSubtask: condition-branches-1
    tasks:
      condition-branches-1:
        componentRef:
          name: comp-condition-branches-1
        dependentTasks:
        - gate
        - locate-file
        - locate-file-2
        - verify-dataset
        inputs:
          artifacts:
            pipelinechannel--verify-dataset-findings:
              taskOutputArtifact:
                outputArtifactKey: findings
                producerTask: verify-dataset
          parameters:
            pipelinechannel--dataset:
              componentInputParameter: dataset
            pipelinechannel--edges:
              componentInputParameter: edges
            pipelinechannel--keep_ids:
              componentInputParameter: keep_ids
            pipelinechannel--locate-file-2-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: locate-file-2
            pipelinechannel--locate-file-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: locate-file
            pipelinechannel--model:
              componentInputParameter: model
            pipelinechannel--model_input:
              componentInputParameter: model_input
            pipelinechannel--namespace:
              componentInputParameter: namespace
            pipelinechannel--node_types:
              componentInputParameter: node_types
            pipelinechannel--num_buckets:
              componentInputParameter: num_buckets
            pipelinechannel--password:
              componentInputParameter: password
            pipelinechannel--redis_url:
              componentInputParameter: redis_url
            pipelinechannel--remap_ids:
              componentInputParameter: remap_ids
            pipelinechannel--token:
              componentInputParameter: token
            pipelinechannel--undirected:
              componentInputParameter: undirected
            pipelinechannel--update:
              componentInputParameter: update
        taskInfo:
          name: condition-branches-1
      gate:
        cachingOptions: {}
        componentRef:
          name: comp-gate
        dependentTasks:
        - verify-dataset
        inputs:
          parameters:
            message:
              taskOutputParameter:
                outputParameterKey: message
                producerTask: verify-dataset
            passed:
              taskOutputParameter:
                outputParameterKey: passed
                producerTask: verify-dataset
        taskInfo:
          name: gate
      locate-file:
        cachingOptions: {}
        componentRef:
          name: comp-locate-file
        dependentTasks:
        - gate
        - verify-dataset
        inputs:
          artifacts:
            findings:
              taskOutputArtifact:
                outputArtifactKey: findings
                producerTask: verify-dataset
          parameters:
            dataset_uri:
              componentInputParameter: dataset
            optional:
              runtimeValue:
                constant: true
            path:
              componentInputParameter: node_features
            pin:
              runtimeValue:
                constant: true
            read_as:
              runtimeValue:
                constant: []
        taskInfo:
          name: locate node_features
      locate-file-2:
        cachingOptions: {}
        componentRef:
          name: comp-locate-file-2
        dependentTasks:
        - gate
        - verify-dataset
        inputs:
          artifacts:
            findings:
              taskOutputArtifact:
                outputArtifactKey: findings
                producerTask: verify-dataset
          parameters:
            dataset_uri:
              componentInputParameter: dataset
            optional:
              runtimeValue:
                constant: true
            path:
              componentInputParameter: edge_features
            pin:
              runtimeValue:
                constant: true
            read_as:
              runtimeValue:
                constant: []
        taskInfo:
          name: locate edge_features
      verify-dataset:
        cachingOptions: {}
        componentRef:
          name: comp-verify-dataset
        inputs:
          parameters:
            allow_damaged:
              componentInputParameter: allow_damaged
            dataset_uri:
              componentInputParameter: dataset
            enforce:
              runtimeValue:
                constant: false
            manifest_uri:
              componentInputParameter: manifest
            mode:
              runtimeValue:
                constant: all_checks
        taskInfo:
          name: verify-dataset
  inputDefinitions:
    parameters:
      allow_damaged:
        defaultValue: false
        description: Report damaged data files and gaps in numbered shards as warnings,
          not errors.
        isOptional: true
        parameterType: BOOLEAN
      dataset:
        description: The folder, prefix or file to verify.
        parameterType: STRING
      edge_features:
        defaultValue: ''
        description: The path of the edge features inside the dataset.
        isOptional: true
        parameterType: STRING
      edges:
        description: The path of the edge list or the schema document inside the dataset.
        parameterType: STRING
      keep_ids:
        defaultValue: false
        description: Keep the number that each node has in the live graph.
        isOptional: true
        parameterType: BOOLEAN
      manifest:
        defaultValue: ''
        description: The manifest, if it is not at the top of the dataset.
        isOptional: true
        parameterType: STRING
      model:
        defaultValue: ''
        description: An ONNX model whose input must have the features' width and dtype.
          By default none is checked.
        isOptional: true
        parameterType: STRING
      model_input:
        defaultValue: ''
        description: 'The one input of the model to check, or INPUT=FEATURE to name
          its feature too. By default

          inputs and features are paired by name.'
        isOptional: true
        parameterType: STRING
      namespace:
        defaultValue: ''
        description: A name for the graph, so that several graphs can share a server.
        isOptional: true
        parameterType: STRING
      node_features:
        defaultValue: ''
        description: The path of the node features inside the dataset.
        isOptional: true
        parameterType: STRING
      node_types:
        defaultValue: []
        description: The node types of the sources and of the targets, such as ["user",
          "movie"].
        isOptional: true
        parameterType: LIST
      num_buckets:
        defaultValue: 64.0
        description: How many Redis hashes the graph is spread over.
        isOptional: true
        parameterType: NUMBER_INTEGER
      password:
        defaultValue: ''
        description: A reference to Redis's password, such as env:NAME.
        isOptional: true
        parameterType: STRING
      redis_url:
        description: The URL of the Redis server or cluster.
        parameterType: STRING
      remap_ids:
        defaultValue: false
        description: Renumber text or sparse node ids from 0, and write the mapping
          to id_map.
        isOptional: true
        parameterType: BOOLEAN
      token:
        defaultValue: ''
        description: A reference to a bearer token for the model's URL.
        isOptional: true
        parameterType: STRING
      undirected:
        defaultValue: false
        description: Store each row as an edge in both directions.
        isOptional: true
        parameterType: BOOLEAN
      update:
        defaultValue: false
        description: 'Add the edges and store the feature rows in the live graph,
          instead of replacing it. Then

          edges may be empty, and undirected, remap_ids and num_buckets are taken
          from the live graph.'
        isOptional: true
        parameterType: BOOLEAN
  outputDefinitions:
    artifacts:
      findings:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      id_map:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
      receipt:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      verification_report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
    parameters:
      generation:
        parameterType: STRING
      num_edges:
        parameterType: NUMBER_INTEGER
      num_nodes:
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
