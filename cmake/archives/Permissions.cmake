# CPack runs this last on the folder that it packs, so that all can read it whatever the packer's umask.
execute_process(COMMAND chmod -R go=u-w "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)
