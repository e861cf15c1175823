# PIPELINE DEFINITION
# Name: cell-atlas
# Description: Verifies a dataset, then exports its CXG, loads its neighbour graph and reads a model's header.
#              Those three steps run side by side, and only after the dataset has passed.
# Inputs:
#    allow_damaged: bool [Default: False]
#    dataset: str
#    h5ad: str
#    manifest: str [Default: '']
#    model: str
#    namespace: str [Default: '']
#    password: str [Default: '']
#    redis_url: str
#    token: str [Default: '']
# Outputs:
#    cxg: system.Dataset
#    digest: str
#    export_report: system.HTML
#    findings: system.Artifact
#    header: system.Model
#    n_obs: int
#    n_var: int
#    num_edges: int
#    num_nodes: int
#    parameter_count: int
#    receipt: system.Artifact
#    summary: system.Artifact
#    verification_report: system.HTML
components:
  comp-content-key:
    executorLabel: exec-content-key
    inputDefinitions:
      artifacts:
        findings:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The findings of verify-dataset or merge-shards.
    outputDefinitions:
      parameters:
        Output:
          description: The key. If a file was not hashed, it is new each time, so
            that nothing is reused.
          parameterType: STRING
  comp-export-cxg:
    executorLabel: exec-export-cxg
    inputDefinitions:
      artifacts:
        gene_sets:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either gene_sets_uri or the artifact gene_sets.
          isOptional: true
        obs:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either obs_uri or the artifact obs.
          isOptional: true
        source:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either source_uri or the artifact source.
          isOptional: true
      parameters:
        about:
          defaultValue: ''
          description: The URL of a page about the dataset.
          isOptional: true
          parameterType: STRING
        categorical:
          description: Treat these `obs` columns as categories, for example cluster
            numbers.
          isOptional: true
          parameterType: LIST
        destination:
          defaultValue: ''
          description: A path or URI where the CXG is also published, such as the
            bucket that Explorer reads.
          isOptional: true
          parameterType: STRING
        drop_obs:
          description: Leave out these `obs` columns, given as names or globs. Add
            `name_0` to replace the cell names with numbers.
          isOptional: true
          parameterType: LIST
        embeddings:
          description: Publish only these embeddings, given as names or globs. Write
            `umap=UMAP_1+UMAP_2` to make one from two `obs` columns. By default all
            are published.
          isOptional: true
          parameterType: LIST
        gene_names:
          defaultValue: ''
          description: The `var` column that names genes in Explorer. The default
            is `feature_name` if there is one, and otherwise the index.
          isOptional: true
          parameterType: STRING
        gene_sets_uri:
          defaultValue: ''
          description: A CSV file of gene sets in cellxgene's format. Give either
            gene_sets_uri or the artifact gene_sets.
          isOptional: true
          parameterType: STRING
        keep_obs:
          description: Publish only these `obs` columns, given as names or globs.
            By default all are published.
          isOptional: true
          parameterType: LIST
        layer:
          defaultValue: ''
          description: The matrix to export, as the name of a layer or `raw`. The
            default is `X`.
          isOptional: true
          parameterType: STRING
        layout:
          defaultValue: fast
          description: 'How to store the matrix. `fast` stores it twice, so that genes
            load quickly. `compact` stores it once. `dense` suits a matrix with few
            zeros. `legacy` writes CXG version 0.1, for cellxgene''s reader of 2020.
            Choices: ["fast", "compact", "dense", "legacy"].'
          isOptional: true
          parameterType: STRING
        modality:
          defaultValue: ''
          description: The modality to export from MuData, such as `rna`. For a 10x
            matrix it is the feature type, which is `Gene Expression` by default.
          isOptional: true
          parameterType: STRING
        obs_uri:
          defaultValue: ''
          description: A CSV or Parquet table of cell annotations to add, matched
            by cell name. Its columns replace existing columns of the same name. Give
            either obs_uri or the artifact obs.
          isOptional: true
          parameterType: STRING
        overwrite:
          defaultValue: false
          description: Replace a CXG that is at `destination`. Labels that people
            saved in it are carried over.
          isOptional: true
          parameterType: BOOLEAN
        source_digest:
          defaultValue: ''
          description: The digest of the verified dataset that contains the source.
            A pipeline passes it so that changed data misses the engine's cache. It
            is shown in the report, and is not checked.
          isOptional: true
          parameterType: STRING
        source_uri:
          defaultValue: ''
          description: AnnData (h5ad or zarr), MuData, a Cell Ranger or Space Ranger
            folder, a 10x .h5 or mtx matrix, or a CXG. Give either source_uri or the
            artifact source.
          isOptional: true
          parameterType: STRING
        title:
          defaultValue: ''
          description: The title that Explorer shows. The default is the source's
            own, or else its file name.
          isOptional: true
          parameterType: STRING
        where:
          description: Publish only the cells that meet all these conditions, such
            as `tissue=lung`, `donor!=D7` or `age>=18`. Repeat a column with `=` to
            accept any of several values.
          isOptional: true
          parameterType: LIST
    outputDefinitions:
      artifacts:
        cxg:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: The CXG, which is a folder.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: The numbers of cells, genes, non-zero values and bytes.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: A page that lists the published columns and every change, and
            plots the first embedding.
      parameters:
        n_obs:
          description: The number of cells.
          parameterType: NUMBER_INTEGER
        n_var:
          description: The number of genes.
          parameterType: NUMBER_INTEGER
        nnz:
          description: The number of non-zero values.
          parameterType: NUMBER_INTEGER
  comp-fetch-model-header:
    executorLabel: exec-fetch-model-header
    inputDefinitions:
      artifacts:
        model:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either model_uri or the artifact model.
          isOptional: true
      parameters:
        enforce:
          defaultValue: true
          description: Fail on a model that cannot be read. When off, `passed` says
            so instead.
          isOptional: true
          parameterType: BOOLEAN
        model_uri:
          defaultValue: ''
          description: 'A file, an index of shards, a folder or a prefix: a path,
            an http(s), gs, s3 or minio URL, or hf://OWNER/REPO[@REVISION][/PATH].
            Give either model_uri or the artifact model.'
          isOptional: true
          parameterType: STRING
        signature_only:
          defaultValue: false
          description: Infer an ONNX model's inputs and outputs in about two requests,
            and read no more.
          isOptional: true
          parameterType: BOOLEAN
        token:
          description: 'A bearer token for http(s) and hf://. A reference: env:NAME,
            file:PATH or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
        weights_as_inputs:
          defaultValue: false
          description: Turn an ONNX header's weights into inputs, so that onnxruntime
            opens it.
          isOptional: true
          parameterType: BOOLEAN
    outputDefinitions:
      artifacts:
        header:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
          description: An ONNX file without its large tensor data, or another format's
            own header or index. Empty if the model could not be read.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: The parameter count, the opset, the sizes and the number of
            requests.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: The summary as a page.
        summary:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Inputs, outputs, opsets, operators, files and every tensor,
            as JSON.
      parameters:
        bytes_read:
          description: The bytes received; -1 if the model could not be read.
          parameterType: NUMBER_INTEGER
        complete:
          description: Whether every shard and external file is present and long enough.
            False if not checked.
          parameterType: BOOLEAN
        message:
          description: One line on the model, or why it could not be read.
          parameterType: STRING
        opset:
          description: The version of the standard operators; -1 where it is not known
            or the model has none.
          parameterType: NUMBER_INTEGER
        parameter_count:
          description: The number of weights, with tied ones counted once; -1 where
            they were not counted.
          parameterType: NUMBER_INTEGER
        passed:
          description: Whether the model could be read.
          parameterType: BOOLEAN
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
    exec-content-key:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.content_key:content_key
        - --input_rules={}
        - --protocol=kfp.dsl.executor_main
        - --reusable={}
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
    exec-export-cxg:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.export_cxg:export_cxg
        - --input_rules={"choices":{"layout":["fast","compact","dense","legacy"]}}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["source_uri","obs_uri","gene_sets_uri"],"unless":["destination"]}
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
    exec-fetch-model-header:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.fetch_model_header:fetch_model_header
        - --input_rules={"secrets":["token"]}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["model_uri"]}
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
  description: 'Verifies a dataset, then exports its CXG, loads its neighbour graph
    and reads a model''s header.

    Those three steps run side by side, and only after the dataset has passed.'
  name: cell-atlas
root:
  dag:
    outputs:
      artifacts:
        cxg:
          artifactSelectors:
          - outputArtifactKey: cxg
            producerSubtask: export-cxg
        export_report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: export-cxg
        findings:
          artifactSelectors:
          - outputArtifactKey: findings
            producerSubtask: verify-dataset
        header:
          artifactSelectors:
          - outputArtifactKey: header
            producerSubtask: fetch-model-header
        receipt:
          artifactSelectors:
          - outputArtifactKey: receipt
            producerSubtask: load-graph-to-redis
        summary:
          artifactSelectors:
          - outputArtifactKey: summary
            producerSubtask: fetch-model-header
        verification_report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: verify-dataset
      parameters:
        digest:
          valueFromParameter:
            outputParameterKey: digest
            producerSubtask: verify-dataset
        n_obs:
          valueFromParameter:
            outputParameterKey: n_obs
            producerSubtask: export-cxg
        n_var:
          valueFromParameter:
            outputParameterKey: n_var
            producerSubtask: export-cxg
        num_edges:
          valueFromParameter:
            outputParameterKey: num_edges
            producerSubtask: load-graph-to-redis
        num_nodes:
          valueFromParameter:
            outputParameterKey: num_nodes
            producerSubtask: load-graph-to-redis
        parameter_count:
          valueFromParameter:
            outputParameterKey: parameter_count
            producerSubtask: fetch-model-header
    tasks:
      content-key:
        cachingOptions: {}
        componentRef:
          name: comp-content-key
        dependentTasks:
        - gate
        - verify-dataset
        inputs:
          artifacts:
            findings:
              taskOutputArtifact:
                outputArtifactKey: findings
                producerTask: verify-dataset
        taskInfo:
          name: content-key
      export-cxg:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-export-cxg
        dependentTasks:
        - content-key
        - locate-file
        inputs:
          parameters:
            source_digest:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: content-key
            source_uri:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: locate-file
        taskInfo:
          name: export-cxg
      fetch-model-header:
        cachingOptions: {}
        componentRef:
          name: comp-fetch-model-header
        dependentTasks:
        - gate
        inputs:
          parameters:
            model_uri:
              componentInputParameter: model
            token:
              componentInputParameter: token
        retryPolicy:
          backoffDuration: 5s
          backoffFactor: 2.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 2
        taskInfo:
          name: fetch-model-header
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
      load-graph-to-redis:
        cachingOptions: {}
        componentRef:
          name: comp-load-graph-to-redis
        dependentTasks:
        - locate-file
        inputs:
          parameters:
            edges_uri:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: locate-file
            namespace:
              componentInputParameter: namespace
            node_features_uri:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: locate-file
            password:
              componentInputParameter: password
            redis_url:
              componentInputParameter: redis_url
        retryPolicy:
          backoffDuration: 5s
          backoffFactor: 2.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 2
        taskInfo:
          name: load-graph-to-redis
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
                constant: false
            path:
              componentInputParameter: h5ad
            pin:
              runtimeValue:
                constant: true
            read_as:
              runtimeValue:
                constant:
                - cells
                - graph
        taskInfo:
          name: locate h5ad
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
      h5ad:
        description: The path of the h5ad file inside the dataset.
        parameterType: STRING
      manifest:
        defaultValue: ''
        description: The manifest, if it is not at the top of the dataset.
        isOptional: true
        parameterType: STRING
      model:
        description: An ONNX model's path or URL.
        parameterType: STRING
      namespace:
        defaultValue: ''
        description: A name for the graph, so that several graphs can share a server.
        isOptional: true
        parameterType: STRING
      password:
        defaultValue: ''
        description: A reference to Redis's password, such as env:NAME.
        isOptional: true
        parameterType: STRING
      redis_url:
        description: The Redis server or cluster to load the graph into. X_pca becomes
          its node features.
        parameterType: STRING
      token:
        defaultValue: ''
        description: A reference to a bearer token for the model's URL.
        isOptional: true
        parameterType: STRING
  outputDefinitions:
    artifacts:
      cxg:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
      export_report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
      findings:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      header:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
      receipt:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      summary:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      verification_report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
    parameters:
      digest:
        parameterType: STRING
      n_obs:
        parameterType: NUMBER_INTEGER
      n_var:
        parameterType: NUMBER_INTEGER
      num_edges:
        parameterType: NUMBER_INTEGER
      num_nodes:
        parameterType: NUMBER_INTEGER
      parameter_count:
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
