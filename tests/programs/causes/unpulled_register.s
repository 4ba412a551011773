; stack_imbalance on c64: a handler saves X and never takes it back, so RTI is a byte out.
.proc main
        sei
        lda #$35
        sta $01
        lda #<irq
        sta $fffe
        lda #>irq
        sta $ffff
        cli
idle:   inc $0400
        jmp idle
.endproc

.proc irq
        pha
        txa
        pha ; GUILTY FIX: s/pha/nop/
        lda $dc0d
        pla
        rti
.endproc
