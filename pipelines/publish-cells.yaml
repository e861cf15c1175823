# PIPELINE DEFINITION
# Name: publish-cells
# Description: Verifies a dataset, publishes its CXG for Explorer, and records a manifest of what was published.
#              The output `digest` is that of the published CXG.
# Inputs:
#    about: str [Default: '']
#    allow_damaged: bool [Default: False]
#    categorical: list [Default: []]
#    dataset: str
#    destination: str
#    drop_obs: list [Default: []]
#    embeddings: list [Default: []]
#    gene_names: str [Default: '']
#    gene_sets: str [Default: '']
#    h5ad: str
#    keep_obs: list [Default: []]
#    layer: str [Default: '']
#    layout: str [Default: 'fast']
#    manifest: str [Default: '']
#    modality: str [Default: '']
#    obs: str [Default: '']
#    overwrite: bool [Default: False]
#    title: str [Default: '']
#    where: list [Default: []]
# Outputs:
#    cxg_manifest: system.Artifact
#    digest: str
#    export_report: system.HTML
#    findings: system.Artifact
#    n_obs: int
#    n_var: int
#    verification_report: system.HTML
components:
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
  comp-require-destination:
    executorLabel: exec-require-destination
    inputDefinitions:
      parameters:
        destination:
          description: Where the pipeline is to publish.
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
    exec-record-manifest:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.record_manifest:record_manifest
        - --input_rules={"choices":{"format":["auto","csv","tsv","json","text","parquet","arrow"]}}
        - --protocol=kfp.dsl.executor_main
        - --reusable={"reads":["dataset_uri","since_uri"]}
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
    exec-require-destination:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.require_destination:require_destination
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
  description: 'Verifies a dataset, publishes its CXG for Explorer, and records a
    manifest of what was published.

    The output `digest` is that of the published CXG.'
  name: publish-cells
root:
  dag:
    outputs:
      artifacts:
        cxg_manifest:
          artifactSelectors:
          - outputArtifactKey: manifest
            producerSubtask: record-manifest
        export_report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: export-cxg
        findings:
          artifactSelectors:
          - outputArtifactKey: findings
            producerSubtask: verify-dataset
        verification_report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: verify-dataset
      parameters:
        digest:
          valueFromParameter:
            outputParameterKey: digest
            producerSubtask: record-manifest
        n_obs:
          valueFromParameter:
            outputParameterKey: n_obs
            producerSubtask: export-cxg
        n_var:
          valueFromParameter:
            outputParameterKey: n_var
            producerSubtask: export-cxg
    tasks:
      export-cxg:
        cachingOptions: {}
        componentRef:
          name: comp-export-cxg
        dependentTasks:
        - locate-file
        - locate-file-2
        - locate-file-3
        - require-destination
        - verify-dataset
        inputs:
          parameters:
            about:
              componentInputParameter: about
            categorical:
              componentInputParameter: categorical
            destination:
              componentInputParameter: destination
            drop_obs:
              componentInputParameter: drop_obs
            embeddings:
              componentInputParameter: embeddings
            gene_names:
              componentInputParameter: gene_names
            gene_sets_uri:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: locate-file-3
            keep_obs:
              componentInputParameter: keep_obs
            layer:
              componentInputParameter: layer
            layout:
              componentInputParameter: layout
            modality:
              componentInputParameter: modality
            obs_uri:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: locate-file-2
            overwrite:
              componentInputParameter: overwrite
            source_digest:
              taskOutputParameter:
                outputParameterKey: digest
                producerTask: verify-dataset
            source_uri:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: locate-file
            title:
              componentInputParameter: title
            where:
              componentInputParameter: where
        taskInfo:
          name: export-cxg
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
        taskInfo:
          name: locate h5ad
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
              componentInputParameter: obs
            pin:
              runtimeValue:
                constant: true
            read_as:
              runtimeValue:
                constant: []
        taskInfo:
          name: locate obs
      locate-file-3:
        cachingOptions: {}
        componentRef:
          name: comp-locate-file-3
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
              componentInputParameter: gene_sets
            pin:
              runtimeValue:
                constant: true
            read_as:
              runtimeValue:
                constant: []
        taskInfo:
          name: locate gene_sets
      record-manifest:
        cachingOptions: {}
        componentRef:
          name: comp-record-manifest
        dependentTasks:
        - export-cxg
        inputs:
          parameters:
            count_rows:
              runtimeValue:
                constant: false
            dataset_uri:
              componentInputParameter: destination
        retryPolicy:
          backoffDuration: 5s
          backoffFactor: 2.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 2
        taskInfo:
          name: record-manifest
      require-destination:
        cachingOptions: {}
        componentRef:
          name: comp-require-destination
        inputs:
          parameters:
            destination:
              componentInputParameter: destination
        taskInfo:
          name: require-destination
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
      about:
        defaultValue: ''
        description: The URL of a page about the dataset.
        isOptional: true
        parameterType: STRING
      allow_damaged:
        defaultValue: false
        description: Report damaged data files and gaps in numbered shards as warnings,
          not errors.
        isOptional: true
        parameterType: BOOLEAN
      categorical:
        defaultValue: []
        description: Treat these obs columns as categories, for example cluster numbers.
        isOptional: true
        parameterType: LIST
      dataset:
        description: The folder, prefix or file to verify.
        parameterType: STRING
      destination:
        description: Where to publish the CXG.
        parameterType: STRING
      drop_obs:
        defaultValue: []
        description: Leave out these obs columns, given as names or globs.
        isOptional: true
        parameterType: LIST
      embeddings:
        defaultValue: []
        description: Publish only these embeddings. Write umap=UMAP_1+UMAP_2 to make
          one from two columns.
        isOptional: true
        parameterType: LIST
      gene_names:
        defaultValue: ''
        description: The var column that names genes. The default is feature_name,
          or else the index.
        isOptional: true
        parameterType: STRING
      gene_sets:
        defaultValue: ''
        description: The path inside the dataset of a CSV file of gene sets.
        isOptional: true
        parameterType: STRING
      h5ad:
        description: The path inside the dataset of the h5ad file, or of any other
          source that export-cxg reads.
        parameterType: STRING
      keep_obs:
        defaultValue: []
        description: Publish only these obs columns, given as names or globs. By default
          all are published.
        isOptional: true
        parameterType: LIST
      layer:
        defaultValue: ''
        description: The matrix to export, as the name of a layer or raw. The default
          is X.
        isOptional: true
        parameterType: STRING
      layout:
        defaultValue: fast
        description: 'How to store the matrix: fast, compact, dense or legacy.'
        isOptional: true
        parameterType: STRING
      manifest:
        defaultValue: ''
        description: The manifest, if it is not at the top of the dataset.
        isOptional: true
        parameterType: STRING
      modality:
        defaultValue: ''
        description: The modality to export from MuData, or the feature type of a
          10x matrix.
        isOptional: true
        parameterType: STRING
      obs:
        defaultValue: ''
        description: The path inside the dataset of a CSV or Parquet table of cell
          annotations to add.
        isOptional: true
        parameterType: STRING
      overwrite:
        defaultValue: false
        description: Replace a CXG that is at the destination.
        isOptional: true
        parameterType: BOOLEAN
      title:
        defaultValue: ''
        description: The title that Explorer shows.
        isOptional: true
        parameterType: STRING
      where:
        defaultValue: []
        description: Publish only the cells that meet all these conditions, such as
          tissue=lung or age>=18.
        isOptional: true
        parameterType: LIST
  outputDefinitions:
    artifacts:
      cxg_manifest:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      export_report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
      findings:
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
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
